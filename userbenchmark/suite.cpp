#include "userbenchmark/suite.hpp"

#include <algorithm>

#include "runner/run_options.hpp"
#include "userbenchmark/cpu/plan.hpp"

namespace userbench {

OptionSpecs Suite::options() const {
  OptionSpecs specs = own_options();
  std::ranges::copy(common_run_options(), std::back_inserter(specs));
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
  static const std::vector<Suite> all{
      {"cpu", "Time and profile models' eval and train steps", cpu::options, cpu::plan_cases},
  };
  return all;
}

const Suite& find_suite(const Value& name) {
  std::vector<std::string> names;
  for (const Suite& suite : suites()) names.push_back(suite.name);
  return *std::ranges::find(suites(), name.as_choice("suite", names), &Suite::name);
}

}  // namespace userbench
