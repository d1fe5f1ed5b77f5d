#include "userbenchmark/microbenchmark/options.hpp"

#include <regex.h>

#include "run/options/run_options.hpp"

namespace userbench {
namespace {

using enum Method::Tool;

constexpr int kDefaultRepetitions = 10;

OptionSpecs google_benchmark_options() {
  const std::string group = "Google Benchmark (its own spelling, as --benchmark_filter, works too)";
  return {
      {"benchmark_filter", 0, kSingle, kRun, "REGEX",
       "Run only the cases whose id contains a match of this regular expression; start it with - "
       "to leave them out instead",
       group},
      {"benchmark_repetitions", 0, kSingle, kCase, "N",
       fmt::format("Repeat each case's measurement this many times in each worker (default: {})",
                   kDefaultRepetitions),
       group},
      {"benchmark_min_time", 0, kSingle, kCase, "TIME",
       "Run each repetition for this time, as in 0.1s, or this many iterations, as in 50x "
       "(default: its share of --budget)",
       group},
      {"benchmark_min_warmup_time", 0, kSingle, kCase, "SECONDS",
       "Warm each case up for this many seconds before its repetitions", group},
      {"benchmark_report_aggregates_only", 0, kSwitch, kCase, "",
       "Write only the aggregates, such as the mean and median, to Google Benchmark's JSON, and "
       "not each repetition",
       group},
      {"benchmark_out", 0, kSingle, kRun | kForPlainRuns, "FILE",
       "Also write the result to this file in Google Benchmark's JSON format", group},
      {"benchmark_out_format", 0, kSingle, kRun, "FORMAT",
       "Choose the format of --benchmark-out; only json is supported", group},
  };
}

std::string read_min_time(const Value& value) {
  Value amount = value;
  if (value.text.ends_with('x') || value.text.ends_with('s')) amount.text.pop_back();
  return value.text.ends_with('x') ? fmt::format("{}x", amount.as_integer(1))
                                   : fmt::format("{}s", amount.as_seconds());
}

void read_google_benchmark(Method& method, const Options& options) {
  const int repetitions =
      options.integer("benchmark_repetitions", 1, kMostSteps).value_or(kDefaultRepetitions);
  const Value* time = options.find("benchmark_min_time");
  method.flags = {
      fmt::format("--benchmark_repetitions={}", repetitions),
      "--benchmark_min_time=" + (time == nullptr ? fmt::format("{}s", method.budget_s / repetitions)
                                                 : read_min_time(*time))};
  if (const Value* warmup = options.find("benchmark_min_warmup_time"))
    method.flags.push_back(fmt::format("--benchmark_min_warmup_time={}",
                                       warmup->as_number() == 0 ? 0 : warmup->as_seconds()));
  method.aggregates_only = options.is_on("benchmark_report_aggregates_only");
  if (const Value* format = options.find("benchmark_out_format"))
    std::ignore = format->as_choice("format", {"json"});
  if (const Value* out = options.find("benchmark_out")) {
    if (means_stdout(out->text)) out->fail("takes a file; stdout is for the result");
    method.out = out->as_path();
  }
}

Method read_method(const Options& options, Method method, int repeats) {
  if (options.is_on("callgrind")) method.tool = kCallgrind;
  if (const Value* budget = options.find("budget")) {
    if (method.tool == kCallgrind) budget->fail("is for timing; --number sets the counted runs");
    method.budget_s = budget->as_seconds() / repeats;
  }
  if (const Value* number = options.find("number")) {
    if (method.tool != kCallgrind) number->fail("is for --callgrind; --budget sets the time");
    method.number = number->as_integer(1);
  }
  if (method.tool == kCallgrind && options.is_on("in_process"))
    options.find("in_process")->fail("cannot count, which takes a process under Valgrind; drop it");
  if (method.tool == kGoogleBenchmark) read_google_benchmark(method, options);
  return method;
}

FlagList method_flags(const Method& method, const Options& options) {
  FlagList flags;
  if (options.is_on("callgrind")) flags.push_back({"--callgrind"});
  if (options.find("number") != nullptr)
    flags.push_back({"--number", fmt::to_string(method.number)});
  for (const std::string& flag : method.flags) flags.push_back({flag});
  return flags;
}

}  // namespace

OptionSpecs microbenchmark_options(const Method& defaults) {
  OptionSpecs specs{{"threads", 0, kList, kCase, "LIST",
                     "Run with each of these numbers of compute threads (default: 1)",
                     "Measuring"}};
  if (defaults.tool != kCallgrind) {
    specs.push_back(
        {"budget", 0, kSingle, kForPacing, "SECONDS",
         fmt::format("Measure each case for this many seconds (default: {})", defaults.budget_s),
         "Measuring"});
  }
  if (defaults.tool == kTimer) {
    specs.push_back({"callgrind", 0, kSwitch, kForCounting, "",
                     "Count instructions under Valgrind instead of measuring time", "Measuring"});
  }
  if (defaults.tool == kGoogleBenchmark) {
    specs += google_benchmark_options();
  } else {
    specs.push_back(
        {"number", 0, kSingle, kForCounting, "N",
         fmt::format("Count the instructions of this many runs of each case (default: {})",
                     defaults.number),
         "Measuring"});
  }
  return specs += basic_run_options();
}

std::vector<CaseSpec> plan_microbenchmarks(const std::vector<Microbenchmark>& cases,
                                           const Options& options, const Method& defaults) {
  Problems problems;
  CaseSpec common = read_case_options(options, problems);
  problems.attempt([&] { common.method = read_method(options, defaults, common.repeats); });
  std::vector<int> thread_counts;
  for (const Value& value : options.all("threads"))
    problems.attempt([&] { thread_counts.push_back(value.as_integer(1, kMostThreads)); });
  problems.throw_if_any();
  if (thread_counts.empty()) thread_counts = {1};
  require_plannable(static_cast<double>(cases.size() * thread_counts.size()));

  if (options.is_listed("threads")) common.keys_in_id = {"threads"};
  std::vector<CaseSpec> all;
  for (const Microbenchmark& each : cases) {
    for (const int threads : thread_counts) {
      CaseSpec& spec = all.emplace_back(common);
      spec.subject = each.subject;
      spec.subject.details = method_flags(*spec.method, options);
      spec.settings = each.settings;
      spec.settings.threads = threads;
    }
  }
  return all;
}

void filter_as_google_benchmark(std::vector<CaseSpec>& cases, const Options& options) {
  const Value* filter = options.find("benchmark_filter");
  if (filter == nullptr || filter->text == "all" || cases.empty()) return;
  const bool excludes = filter->text.starts_with('-');
  regex_t pattern;
  if (regcomp(&pattern, filter->text.substr(excludes ? 1 : 0).c_str(), REG_EXTENDED | REG_NOSUB) !=
      0)
    filter->fail("'{}' is not a regular expression; --filter takes globs", filter->text);
  std::erase_if(cases, [&](const CaseSpec& spec) {
    return (regexec(&pattern, spec.id().c_str(), 0, nullptr, 0) == 0) == excludes;
  });
  regfree(&pattern);
  if (cases.empty())
    filter->fail("'{}' leaves no case; --dryrun without it lists them", filter->text);
}

std::string with_our_spelling(std::string word) {
  if (word.starts_with("--benchmark_"))
    std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
  return word;
}

}  // namespace userbench
