#include "results/other_tools/torchbench.hpp"

#include <set>

#include "base/text.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

MetricInfo guess_from_words(std::string case_id, std::string quantity, const std::string& key) {
  const auto mentions = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(
        words, [&](const char* word) { return key.find(word) != std::string::npos; });
  };
  const bool is_rate = mentions({"throughput", "_score", "speedup", "flops", "per_second"});
  return {std::move(case_id), mentions({"gmem", "gpu_peak_mem"}) ? "GB" : "",
          is_rate ? Better::kHigher : Better::kLower, std::move(quantity)};
}

/// Reads test_bench's "model=vgg16, test=eval, device=cpu, bs=None, extra_args=[],
/// metric=latencies".
std::optional<MetricInfo> read_assignments(const std::string& key) {
  std::map<std::string, std::string> parts;
  std::size_t end = key.size();
  for (const std::string name : {"metric", "extra_args", "bs", "device", "test", "model"}) {
    const std::string marker = (name == "model" ? "" : ", ") + name + '=';
    const std::size_t start = key.rfind(marker, end);
    if (start == std::string::npos || start + marker.size() > end) continue;
    parts[name] = key.substr(start + marker.size(), end - start - marker.size());
    end = start;
  }
  if (!parts.contains("model") || !parts.contains("metric")) return std::nullopt;

  std::string id = fmt::format("{}-{}", parts["model"], parts["test"]);
  if (!parts["bs"].empty() && parts["bs"] != "None") id += "-batch_size=" + parts["bs"];
  if (!parts["device"].empty() && parts["device"] != "cpu") id += "-device=" + parts["device"];
  if (!parts["extra_args"].empty() && parts["extra_args"] != "[]")
    id += "-extra_args=" + parts["extra_args"];
  const auto kind = std::ranges::find(metric_kinds(), parts["metric"], &MetricKind::option);
  return kind != metric_kinds().end() && !kind->option.empty()
             ? kind->info(id)
             : guess_from_words(id, parts["metric"], parts["metric"]);
}

MetricInfo read_key(const std::string& key, const Result& result) {
  if (result.name == "optim" && result.producer == Producer::kTorchBench)
    return {key, "s", Better::kLower, quantity::kLatency};
  if (std::optional<MetricInfo> info = read_assignments(key)) return *info;
  for (const MetricKind& kind : metric_kinds()) {
    if (kind.option.empty()) continue;
    // The file of one process has one case, which its keys do not name.
    if (key == kind.name || key == kind.option || key == fmt::format("iter_{}", kind.option))
      return kind.info(result.name);
    for (const std::string& ending :
         {fmt::format("_{}", kind.name), fmt::format("_iter_{}", kind.option)}) {
      if (key.ends_with(ending)) return kind.info(key.substr(0, key.size() - ending.size()));
    }
  }
  return guess_from_words(key, "", key);
}

void read_value(Metric& metric, CaseResult& owner) {
  if (const auto* whole = std::get_if<std::int64_t>(&metric.value))
    metric.value = static_cast<double>(*whole);
  if (!std::holds_alternative<std::string>(metric.value)) return;
  const std::string text = std::get<std::string>(metric.value);
  const std::string word = lowercase(trim(text));
  if (const std::optional<double> number = parse_number(word)) {
    metric.value = *number;
  } else if (word == "nan" || word == "inf" || word == "none" || word == "null") {
    metric.value = {};
  } else if (word == "skip" || word == "skip_by_dryrun" || word == "not_implemented") {
    if (owner.status != Status::kOk) return;
    owner.status = Status::kUnsupported;
    owner.error = text;
  } else if (word != "pass" && !(metric.info.quantity == "memleak" && word == "false")) {
    owner.status = Status::kFailed;
    owner.error = text;
  }
}

}  // namespace

MetricInfo complete_info(const std::string& key, std::optional<MetricInfo> saved,
                         const Result& run) {
  if (!saved) return read_key(key, run);
  if (saved->case_id.empty()) saved->case_id = read_key(key, run).case_id;
  if (!saved->quantity.empty()) return std::move(*saved);
  // The first release did not save the quantity, but ended each key with it.
  const bool names_case = key.starts_with(saved->case_id + '_');
  const std::string name = names_case ? key.substr(saved->case_id.size() + 1) : "";
  saved->quantity = names_case && !name.starts_with("iter_") ? name : read_key(key, run).quantity;
  return std::move(*saved);
}

void set_failures_apart(std::vector<Metric>& metrics) {
  std::set<std::string> timed;
  for (const Metric& metric : metrics)
    if (metric.info.quantity == quantity::kLatency && std::holds_alternative<double>(metric.value))
      timed.insert(metric.info.case_id);
  for (Metric& metric : metrics) {
    if (!std::holds_alternative<std::string>(metric.value) || !timed.contains(metric.info.case_id))
      continue;
    CaseResult alone{.status = Status::kOk};
    Metric copy = metric;
    read_value(copy, alone);
    if (alone.status != Status::kOk) metric.info.case_id += '-' + metric.info.quantity;
  }
}

void add_saved_metric(CaseResult& owner, Metric metric) {
  read_value(metric, owner);
  if (metric.samples && metric.info.quantity == quantity::kLatency && owner.processes.empty())
    owner.processes.push_back({.steps_ms = *metric.samples});
  owner.metrics.push_back(std::move(metric));
}

}  // namespace userbench
