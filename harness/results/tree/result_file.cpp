#include "results/tree/result_file.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "os/files/input_file.hpp"
#include "results/documents.hpp"
#include "results/tree/journal.hpp"
#include "results/tree/parsing.hpp"

namespace userbench {
namespace {

/// Ten million steps, the most that a process takes, are about 400 MB.
constexpr std::uint64_t kLargestResultBytes = std::uint64_t{4} << 30U;

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

bool holds_numbers(std::string_view key) {
  constexpr std::array kEndings{"_ms",   "_us",    "_ns",         "_bytes", "_per_s",  "_error",
                                "_time", "_calls", "_per_second", "events", "_faults", "_switches"};
  return is_one_of(
             key,
             {"schema_version", "pid",       "parameters",     "index",          "count",
              "values",         "steps",     "rows",           "calls",          "flops",
              "bytes",          "num_cpus",  "mhz_per_cpu",    "control",        "treatment",
              "ratio",          "interval",  "threshold",      "geometric_mean", "runs_per_step",
              "runs",           "total",     "denoised",       "speedup",        "pairs",
              "gain",           "tolerance", "cpus",           "nodes",          "instance",
              "redone_steps",   "rival_pid", "share_of_limit", "samples"}) ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return key.ends_with(ending); });
}

void unquote(Json& value) {
  if (value.is_array()) std::ranges::for_each(value, unquote);
  if (!value.is_string()) return;
  const std::string_view text = trim(value.get_ref<const std::string&>());
  if (const std::optional<std::int64_t> whole = parse_integer(text)) {
    value = *whole;
  } else if (const std::optional<double> number = parse_number(text)) {
    value = *number;
  }
}

void split_if_joined(Json& list) {
  if (list.is_string()) list = split(list.get_ref<const std::string&>(), ',');
}

/// Puts the keys in lower case, except where that would make one key of two.
void lower_keys(Json& object) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  auto& members = object.get_ref<Json::object_t&>();
  if (std::ranges::none_of(members, [&](const auto& member) {
        return std::ranges::any_of(member.first, is_capital);
      }))
    return;
  std::set<std::string> taken;
  for (const auto& [key, value] : members) taken.insert(key);
  Json::object_t lowered;
  lowered.reserve(members.size());
  for (auto& [key, value] : members) {
    const std::string lower = lowercase(key);
    lowered.emplace(taken.insert(lower).second ? lower : key, std::move(value));
  }
  object = std::move(lowered);
}

/// The keys of `environ` and `settings` are the user's, and so are most of their values.
void tidy_facts(Json& facts) {
  if (const auto quota = facts.find("cpu_quota"); quota != facts.end()) unquote(*quota);
  for (const char* key : {"batch_size", "threads", "instances", "cpu_count", "memory_bytes"}) {
    const auto count = facts.find(key);
    if (count == facts.end()) continue;
    unquote(*count);
    if (!count->is_number_float()) continue;
    if (const auto whole = exact_integer(count->get<double>())) *count = *whole;
  }
}

void tidy(Json& json, bool is_ours);

void tidy_member(std::string_view key, Json& value, bool is_ours) {
  if (key == "environ" || key == "settings") {
    tidy_facts(value);
  } else if (is_one_of(key, {"metrics", "functions", "operators"})) {  // whose keys are names
    for (Json& figure : value) unquote(figure);
  } else if (key == "metric_info") {
    for (Json& info : value) tidy(info, is_ours);
  } else if (value.is_string() && is_one_of(key, {"status", "better", "phase", "verdict", "basis",
                                                  "time_unit", "aggregate_name"})) {
    value = lowercase(value.get_ref<const std::string&>());
  } else if (!is_one_of(key, {"modules", "differences", "functions", "operators"}) &&
             !value.is_number()) {
    if (is_one_of(key, {"steps_ms", "warmup_ms", "samples", "steps", "interval", "cpus", "nodes"}))
      split_if_joined(value);
    if (holds_numbers(key)) unquote(value);
    tidy(value, is_ours);
  }
}

void tidy(Json& json, bool is_ours) {
  if (json.is_array()) {
    for (Json& item : json) tidy(item, is_ours);
  } else if (json.is_object()) {
    if (is_ours) lower_keys(json);
    for (auto& [key, value] : json.get_ref<Json::object_t&>()) tidy_member(key, value, is_ours);
  }
}

/// Returns the first string below `json` that stands under a key for numbers.
const Json* find_word(const Json& json, bool is_for_number) {
  if (json.is_string()) return is_for_number ? &json : nullptr;
  if (!json.is_structured()) return nullptr;
  for (const auto& [key, value] : json.items()) {
    if (is_one_of(key, {"environ", "settings", "metrics", "modules", "trace_error"})) continue;
    if (const Json* word = find_word(value, json.is_array() ? is_for_number : holds_numbers(key)))
      return word;
  }
  return nullptr;
}

}  // namespace

std::string read_result_text(const fs::path& file) {
  return with_journal(InputFile(file, "a result", kLargestResultBytes).read_text(), file);
}

Json tidied(Json document) {
  // Google Benchmark's counters, which their authors name, stand among its own keys.
  tidy(document, !document.contains("benchmarks"));
  return document;
}

void require_numbers(const Json& document, const fs::path& file) {
  const Json* word = find_word(document, false);
  if (word == nullptr || is_stream(file) || !fs::exists(file)) return;
  const std::string text = read_result_text(file);
  const std::size_t place = text.find(dump_line(*word));
  if (place == std::string::npos) return;
  throw InputError("{}:{}: expected a number such as 0.5, not {}", file.string(),
                   count_line_ends(std::string_view(text).substr(0, place)) + 1,
                   truncate_to_width(dump_line(*word), 100));
}

Json read_document(const fs::path& file) {
  Json document = tidied(parse_result_text(read_result_text(file), file.string()));
  require_known_schema(document, file);
  return document;
}

}  // namespace userbench
