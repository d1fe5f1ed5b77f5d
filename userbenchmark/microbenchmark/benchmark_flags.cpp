#include "userbenchmark/microbenchmark/benchmark_flags.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>

namespace userbench {

void filter_as_google_benchmark(std::vector<PlannedCase>& cases, const Options& options) {
  const Value* filter = options.find("benchmark_filter");
  if (filter == nullptr || filter->text == "all" || cases.empty()) return;
  const bool excludes = filter->text.starts_with('-');
  regex_t pattern;
  if (regcomp(&pattern, filter->text.substr(excludes ? 1 : 0).c_str(), REG_EXTENDED | REG_NOSUB) !=
      0)
    filter->fail(
        fmt::format("'{}' is not a regular expression; --filter takes globs", filter->text));
  std::erase_if(cases, [&](const PlannedCase& planned) {
    return (regexec(&pattern, planned.id.c_str(), 0, nullptr, 0) == 0) == excludes;
  });
  regfree(&pattern);
  if (cases.empty())
    filter->fail(fmt::format("'{}' leaves no case; --dryrun without it lists them", filter->text));
}

std::string with_our_spelling(std::string word) {
  if (word.starts_with("--benchmark_"))
    std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
  return word;
}

}  // namespace userbench
