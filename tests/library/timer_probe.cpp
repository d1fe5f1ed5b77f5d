// Answers the question in the JSON on stdin, so that tests can set the library beside Python's.

#include <iostream>

#include "base/json.hpp"
#include "library/counting/callgrind_parser.hpp"
#include "userbench/timer.hpp"

namespace userbench {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskSpec, stmt, setup, label, sub_label,
                                                description, env, num_threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Measurement, number_per_run, raw_times, task_spec)
// NOLINTEND(misc-use-internal-linkage)

namespace {

Json pairs_of(const FunctionCounts& counts) {
  Json pairs = Json::array();
  for (const auto& [count, function] : counts) pairs.push_back(Json::array({count, function}));
  return pairs;
}

FunctionCounts counts_from(const Json& pairs) {
  std::vector<FunctionCount> counts;
  for (const Json& pair : pairs) counts.push_back({pair.at(0), pair.at(1)});
  return FunctionCounts(counts);
}

Json statistics(const std::vector<Measurement>& measurements) {
  Json each = Json::array();
  for (const Measurement& one : measurements) {
    each.push_back({{"mean", one.mean()},
                    {"median", one.median()},
                    {"iqr", one.iqr()},
                    {"significant_figures", one.significant_figures()},
                    {"has_warnings", one.has_warnings()},
                    {"title", one.task_spec.title()},
                    {"summary", one.task_spec.summarize()}});
  }
  return {{"each", each},
          {"merged", Measurement::merge(measurements)},
          {"table", Compare(measurements).table()},
          {"trimmed", Compare(measurements).trim_significant_figures().table()}};
}

Json arithmetic(const FunctionCounts& a, const FunctionCounts& b) {
  const CallgrindStats stats{.exclusive_stats = a};
  return {{"sum", pairs_of(a + b)},
          {"difference", pairs_of(a - b)},
          {"scaled", pairs_of((a - b) * 0.37)},
          {"filtered", pairs_of(a.filter([](const std::string& name) {
             return name.find('1') != std::string::npos;
           }))},
          {"renamed", pairs_of(a.transform(
                          [](const std::string& name) { return name.substr(0, name.find(':')); }))},
          {"sliced", pairs_of(a.slice(2, -3))},
          {"standardized", pairs_of(stats.as_standardized().stats())},
          {"total", stats.counts()}};
}

/// On a clock that takes `overhead` to read, and that each run moves by `cost`.
Json blocks(double cost, double overhead) {
  double now = 0;
  Timer timer =
      Timer::of_loop({}, [&](std::int64_t number) { now += cost * static_cast<double>(number); });
  timer.set_clock([&] { return now += overhead; });
  return Json::array({timer.blocked_autorange(), timer.adaptive_autorange()});
}

Json answer(const Json& question) {
  if (question.contains("measurements")) return statistics(question.at("measurements"));
  if (question.contains("cost")) return blocks(question.at("cost"), question.at("overhead"));
  if (question.contains("a"))
    return arithmetic(counts_from(question.at("a")), counts_from(question.at("b")));
  const CallgrindStats stats =
      parse_callgrind(question.at("callgrind").get<std::string>(), "stdin");
  return {{"exclusive", pairs_of(stats.stats())}, {"inclusive", pairs_of(stats.stats(true))}};
}

}  // namespace
}  // namespace userbench

int main() try {
  std::cout << userbench::answer(userbench::Json::parse(std::cin));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
