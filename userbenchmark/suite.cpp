#include "userbenchmark/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "run/options/run_options.hpp"
#include "userbenchmark/cpu/plan.hpp"
#include "userbenchmark/microbenchmark/planning.hpp"

namespace userbench {

// CMakeLists.txt defines USERBENCH_SUITES, with this macro for each folder that it registers.
#define USERBENCH_SUITE(folder) \
  namespace folder {            \
  MicrobenchmarkSuite suite();  \
  }
USERBENCH_SUITES
#undef USERBENCH_SUITE

OptionSpecs Suite::options() const {
  OptionSpecs specs = own_options();
  if (takes_steps) std::ranges::copy(common_run_options(), std::back_inserter(specs));
  return specs;
}

Suite::Planned Suite::plan(const Options& flags, const Options& defaults) const {
  Problems problems;
  SuiteFile file;
  if (const Value* config = flags.find("config"))
    file = read_suite_file(find_suite_file(*config), options(), problems);

  file.options = defaults.overridden_by(file.options);
  const Options merged = file.options.overridden_by(flags);
  Plan plan = read_run_options(merged, problems);
  plan.suite = name;
  plan.cases = plan_cases(file, flags, problems);
  problems.throw_if_any();
  select_cases(plan.cases, merged);
  return {std::move(plan), merged};
}

std::span<const Suite> suites() {
#define USERBENCH_SUITE(folder) as_suite(folder::suite()),
  static const std::vector<Suite> all{
      {"cpu", "Time and profile models' eval and train steps", cpu::options, cpu::plan_cases},
      USERBENCH_SUITES};
#undef USERBENCH_SUITE
  return all;
}

Suite find_suite(const Value& name, const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const Suite& suite : suites()) names.push_back(suite.name);
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return word.starts_with(flag); });
  };
  std::string spelt = lowercase(trim(name.text));
  std::ranges::replace(spelt, '_', '-');
  const auto known = std::ranges::find(suites(), spelt, &Suite::name);
  if (known != suites().end()) return *known;
  // A file, or a run that is resumed, may name the plugin too.
  const bool has_file = has("-c") || has("--config") || has("--resume");
  if (has("--plugin") || (has_file && !nearest(name.text, names))) return plugin_suite(name.text);
  name.fail(fmt::format("unknown suite '{}'; {} (a suite of your own needs its --plugin)",
                        name.text, suggest(name.text, names)));
}

}  // namespace userbench
