#include "results/other_tools/google_benchmark.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/statistics.hpp"

namespace userbench {
namespace {

struct Figure {
  std::string key;
  std::string quantity;
  std::string unit;
  Better better = Better::kLower;
};

/// Returns the library's own figures, and then the user's counters, which are all other numbers.
std::vector<Figure> figures_in(const Json& entry) {
  constexpr auto kFacts = std::to_array<std::string_view>(
      {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads",
       "iterations", "cpu_coefficient", "real_coefficient", "rms"});
  std::vector<Figure> figures{{"real_time", quantity::kLatency, "ms"},
                              {"cpu_time", "cpu_time", "ms"},
                              {"items_per_second", "items_per_second", "items/s", Better::kHigher},
                              {"bytes_per_second", "bytes_per_second", "B/s", Better::kHigher}};
  for (const auto& [key, value] : entry.items()) {
    if (value.is_number() && !has_item(kFacts, key) && !has_item(figures, key, &Figure::key))
      figures.push_back({key, std::string(quantity::kCounterPrefix) + key});
  }
  return figures;
}

struct Benchmark {
  std::string name;
  /// The entries of each aggregate. The repetitions themselves are under "".
  std::map<std::string, std::vector<const Json*>> entries;
};

double in_ms(double time, const std::string& unit) {
  if (unit == "ns") return time / 1e6;
  if (unit == "us") return time / 1e3;
  if (unit == "s") return time * 1e3;
  if (unit != "ms") throw InputError("unknown time_unit '{}'", unit);
  return time;
}

std::vector<Benchmark> group_entries(const Json& entries) {
  std::vector<Benchmark> benchmarks;
  std::map<std::string, std::size_t> positions;
  for (const Json& entry : entries) {
    const std::string name = entry.contains("run_name") ? entry.at("run_name") : entry.at("name");
    const auto [position, is_new] = positions.emplace(name, benchmarks.size());
    if (is_new) benchmarks.push_back({.name = name});
    benchmarks[position->second].entries[entry.value("aggregate_name", "")].push_back(&entry);
  }
  return benchmarks;
}

void add_case(Result& result, const std::string& name, const std::vector<const Json*>& entries) {
  CaseResult added{.id = name, .status = Status::kOk};
  for (const Json* entry : entries) {
    if (entry->value("skipped", false))
      added = {name, Status::kUnsupported, entry->value("skip_message", "")};
    if (entry->value("error_occurred", false))
      added = {name, Status::kFailed, entry->value("error_message", "")};
  }

  for (const Figure& figure : figures_in(*entries.front())) {
    if (added.status != Status::kOk || !entries.front()->contains(figure.key)) continue;
    std::vector<double> values;
    for (const Json* entry : entries) {
      const std::optional<double> value = optional_member<double>(*entry, figure.key.c_str());
      if (value)
        values.push_back(figure.unit == "ms" ? in_ms(*value, entry->value("time_unit", "ns"))
                                             : *value);
    }
    added.metrics.push_back(
        {.key = fmt::format("{}_{}", name, figure.key),
         .value = values.empty() ? Scalar() : Scalar(median(values)),
         .samples = values,
         .info = MetricInfo{name, figure.unit, figure.better, figure.quantity}});
  }
  // A fit of complexity has no figures, and is no case.
  if (added.status != Status::kOk || !added.metrics.empty()) result.cases.push_back(added);
}

}  // namespace

Result parse_google_benchmark(const Json& document) {
  Result result{.name = "google-benchmark", .producer = Producer::kGoogleBenchmark};
  const Json context = document.value("context", Json::object());
  for (const auto& [theirs, ours] : {std::pair{"date", "timestamp"},
                                     {"host_name", "machine"},
                                     {"num_cpus", "cpu_count"},
                                     {"mhz_per_cpu", "cpu_mhz"},
                                     {"cpu_scaling_enabled", "cpu_scaling"},
                                     {"caches", "cpu_caches"},
                                     {"library_build_type", "build_type"},
                                     {"library_version", "library_version"}}) {
    if (context.contains(theirs)) result.environment[ours] = context.at(theirs).get<Scalar>();
  }
  for (const Benchmark& benchmark : group_entries(document.at("benchmarks"))) {
    for (const char* kind : {"", "median", "mean"}) {
      if (!benchmark.entries.contains(kind)) continue;
      add_case(result, benchmark.name, benchmark.entries.at(kind));
      break;
    }
  }
  return result;
}

}  // namespace userbench
