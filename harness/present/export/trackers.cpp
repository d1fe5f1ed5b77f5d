// The JSON formats of other tools that track benchmarks.

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "present/export/formats.hpp"

namespace userbench {
namespace {

/// Returns the quartiles of the steps behind a latency, as multiples of their median.
std::optional<Interval> relative_quartiles(const CaseResult& entry, const Figure& figure) {
  const std::vector<double> steps = entry.steps_ms();
  if (figure.info().quantity != quantity::kLatency || steps.size() < kSamplesForQuartiles ||
      median(steps) <= 0)
    return std::nullopt;
  return Interval{quantile(steps, 0.25) / median(steps), quantile(steps, 0.75) / median(steps)};
}

std::string text_or(const std::string& text, const std::string& fallback) {
  return text.empty() ? fallback : text;
}

/// Returns what a figure measures, which is its key where nothing more is known.
std::string measure_of(const Figure& figure) {
  const std::string& measured = figure.info().quantity;
  if (measured.starts_with(quantity::kCounterPrefix))
    return measured.substr(quantity::kCounterPrefix.size());
  return text_or(measured, figure.metric->key);
}

/// Returns a time for each process, since steps of one process are not independent.
std::vector<double> repetitions_ns(const CaseResult& entry, const Figure& latency) {
  std::vector<double> times;
  for (const ProcessSamples& process : entry.good_processes())
    if (!process.steps_ms.empty()) times.push_back(median(process.steps_ms) * 1e6);
  return times.size() > 1 ? times : std::vector{*latency.nanoseconds()};
}

void add_benchmark(Json& entries, const Result& result, const CaseResult& entry) {
  Json json{{"name", entry.id},
            {"family_index", &entry - result.cases.data()},
            {"per_family_instance_index", 0},
            {"run_name", entry.id},
            {"run_type", "iteration"},
            {"repetitions", 1},
            {"repetition_index", 0},
            {"threads", entry.settings.threads.value_or(1)},
            {"iterations", 0},
            {"real_time", 0},
            {"cpu_time", 0},
            {"time_unit", "ns"}};
  if (entry.status != Status::kOk) {  // the format gives these zero times, beside the flag
    const bool is_skipped = entry.status == Status::kUnsupported;
    json[is_skipped ? "skipped" : "error_occurred"] = true;
    json[is_skipped ? "skip_message" : "error_message"] =
        entry.error.empty() ? std::string(to_string(entry.status)) : entry.error;
    entries.push_back(json);
    return;
  }
  std::vector<double> times;
  std::optional<double> cpu_time;
  for (const Figure& figure : figures_of(entry)) {
    const std::string& measured = figure.info().quantity;
    if (measured == quantity::kLatency && figure.nanoseconds()) {
      // A race's processes ran at different times, so only its own figure compares with others.
      times = result.race ? std::vector{*figure.nanoseconds()} : repetitions_ns(entry, figure);
    } else if (measured == "cpu_time") {
      cpu_time = figure.nanoseconds();
    } else if (measured == quantity::kThroughput) {
      json["items_per_second"] = figure.value;
    } else {
      json.emplace(measure_of(figure), figure.nanoseconds().value_or(figure.value));
    }
  }
  if (times.empty() && !entry.steps_ms().empty()) times = {median(entry.steps_ms()) * 1e6};
  if (times.empty()) {  // its counters still go in, and its tools pass over an entry without times
    json.update({{"iterations", 1}});
    for (const char* key : {"real_time", "cpu_time", "time_unit"}) json.erase(key);
    entries.push_back(json);
  }
  for (std::size_t index = 0; index < times.size(); ++index) {
    json.update({{"repetitions", times.size()},
                 {"repetition_index", index},
                 {"iterations", std::max<std::size_t>(1, entry.steps_ms().size() / times.size())},
                 {"real_time", times[index]},
                 {"cpu_time", cpu_time.value_or(times[index])}});
    entries.push_back(json);
  }
}

/// Names that differ only past the limit still differ.
std::string within(const std::string& name, std::size_t longest) {
  if (name.size() <= longest) return name;
  const std::string ending = '-' + stable_hash(name).substr(0, 8);
  std::string_view start = name;
  while (start.size() + ending.size() > longest)
    start = truncate_to_width(start, std::min(longest, display_width(start) - 1));
  return std::string(start) + ending;
}

/// Bencher knows the units of its own two; any other measure carries its unit in its name.
std::string bencher_measure(const Figure& figure) {
  const std::string name = measure_of(figure);
  const std::string unit = figure.nanoseconds() ? "ns" : figure.info().unit;
  const bool is_built_in =
      (name == quantity::kLatency && unit == "ns") || name == quantity::kThroughput;
  return is_built_in || unit.empty() ? name : fmt::format("{} ({})", name, unit);
}

Json hud_record(const Result& result, const CaseResult& entry, Json metric) {
  Json about{{"device", "cpu"}};
  Settings rest = entry.settings;
  rest.model = rest.test = rest.precision = "";
  for (const auto& [key, value] : rest.saved()) about[key] = to_text(value);
  if (const auto cpu = field<std::string>(result.environment_of(entry), "cpu_model"))
    about["arch"] = *cpu;
  if (about.contains("gpu")) about["arch"] = about.at("gpu");
  // TorchBench's files have only the id to go by.
  const std::size_t dash = entry.id.rfind('-');
  const bool names_test = entry.id.ends_with("-eval") || entry.id.ends_with("-train");
  const std::string test =
      text_or(entry.settings.test, names_test ? entry.id.substr(dash + 1) : "");
  const std::string precision = text_or(entry.settings.precision, "unknown");
  const std::map<std::string, std::string> dtypes{{"fp32", "float32"}, {"bf16", "bfloat16"}};
  return {
      {"benchmark",
       {{"name", "userbench " + result.name},
        {"mode", test == "train" ? "training" : "inference"},
        {"dtype", dtypes.contains(precision) ? dtypes.at(precision) : precision},
        {"extra_info", about}}},
      {"model",
       {{"name", text_or(entry.settings.model, names_test ? entry.id.substr(0, dash) : entry.id)},
        {"type", "OSS model"},
        {"backend", text_or(entry.settings.backend, kEagerBackend)},
        {"origins", Json::array({to_string(result.producer)})},
        {"extra_info", {{"case", entry.id}}}}},
      {"metric", std::move(metric)}};
}

}  // namespace

std::string to_google_benchmark(const Result& result) {
  Json context{{"executable", "userbench"}, {"json_schema_version", 1}};
  for (const auto& [ours, theirs] :
       {std::pair{"timestamp", "date"}, {"machine", "host_name"}, {"cpu_count", "num_cpus"}}) {
    if (result.environment.contains(ours)) context[theirs] = result.environment.at(ours);
  }
  Json entries = Json::array();
  for (const CaseResult& entry : result.cases) add_benchmark(entries, result, entry);
  return dump_document({{"context", context}, {"benchmarks", entries}});
}

std::string to_github(const Result& result, Better better) {
  Json entries = Json::array();
  for (const CaseResult& entry : result.cases) {
    for (const Figure& figure : figures_of(entry)) {
      if (figure.info().better != better) continue;
      entries.push_back(
          {{"name", figure.metric->key}, {"unit", figure.info().unit}, {"value", figure.value}});
      if (const std::optional<Interval> quartiles = relative_quartiles(entry, figure)) {
        entries.back()["range"] =
            "± " + format_significant(figure.value * (quartiles->high - quartiles->low) / 2);
      }
    }
  }
  return dump_document(entries);
}

std::string to_bencher(const Result& result) {
  constexpr std::size_t kLongestBenchmark = 1024;
  constexpr std::size_t kLongestMeasure = 64;
  Json benchmarks = Json::object();
  for (const CaseResult& entry : result.cases) {
    for (const Figure& figure : figures_of(entry)) {
      const double value = figure.nanoseconds().value_or(figure.value);
      Json& json = benchmarks[within(entry.id, kLongestBenchmark)]
                             [within(bencher_measure(figure), kLongestMeasure)];
      json["value"] = value;
      if (const std::optional<Interval> quartiles = relative_quartiles(entry, figure))
        json.update(
            {{"lower_value", value * quartiles->low}, {"upper_value", value * quartiles->high}});
    }
  }
  return dump_document(benchmarks);
}

std::string to_pytorch_hud(const Result& result) {
  std::string lines;
  for (const CaseResult& entry : result.cases) {
    const auto add = [&](Json metric) {
      lines += dump_line(hud_record(result, entry, std::move(metric))) + '\n';
    };
    for (const Figure& figure : figures_of(entry)) {
      add({{"name", measure_of(figure)},
           {"benchmark_values", Json::array({figure.value})},
           {"extra_info",
            {{"unit", figure.info().unit}, {"better", to_string(figure.info().better)}}}});
    }
    if (entry.status == Status::kOk) continue;
    add({{"name", "status"},
         {"benchmark_values", Json::array()},
         {"extra_info", {{"benchmark_values", to_string(entry.status)}, {"error", entry.error}}}});
  }
  return lines;
}

}  // namespace userbench
