#include "userbenchmark/suite.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "userbenchmark/microbenchmark/planning.hpp"

namespace userbench {

Suite::Planned Suite::plan(const Options& flags, const Options& defaults, PlanRules rules) const {
  Planned planned = plan_every_case(flags, defaults, rules);
  select_cases(planned.plan.cases, planned.options);
  return planned;
}

Suite::Planned Suite::plan_every_case(const Options& flags, const Options& defaults,
                                      PlanRules rules) const {
  Problems problems;
  SuiteFile file;
  if (const Value* config = flags.find("config"))
    file = read_suite_file(find_suite_file(*config), options, problems);

  file.suite = name;
  file.rules = rules;
  file.options = defaults.overridden_by(file.options);
  const Options merged = file.options.overridden_by(flags);
  Plan plan = read_run_options(merged, problems);
  plan.suite = name;
  plan.cases = plan_cases(file, flags, problems);
  problems.throw_if_any();
  for (CaseSpec& spec : plan.cases) spec.suite = name;
  return {std::move(plan), merged};
}

Suite suite_named(const std::string& name) {
  const auto known = std::ranges::find(suites(), name, &Suite::name);
  return known == suites().end() ? plugin_suite(name) : *known;
}

Suite find_suite(const Value& name, const std::vector<std::string>& words) {
  std::vector<std::string> names = mapped(suites(), &Suite::name);
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(words, [&](const std::string& word) {
      return word.starts_with(flag) || word.find("=" + std::string(flag)) != std::string::npos;
    });
  };
  std::string spelt = lowercase(trim(name.text));
  std::ranges::replace(spelt, '_', '-');
  if (spelt == "gpu") name.fail("unknown suite '{}'; did you mean 'cuda'?", name.text);
  if (has_item(names, spelt)) return suite_named(spelt);
  // A file, or a run that is resumed, may name the plugin too.
  const bool has_file = has("-c") || has("--config") || has("--resume");
  if (has("--plugin") || (has_file && !nearest(name.text, names))) return plugin_suite(name.text);
  name.fail("unknown suite '{}'; {} (a suite of your own needs its --plugin)", name.text,
            suggest(name.text, names));
}

Suite suite_to_take_turns(const std::vector<std::string>& words) {
  Value name{suites().front().name, "--suite"};
  for (std::size_t index = 0; index < words.size(); ++index) {
    // A side of a comparison may have a command of its own among its flags.
    const std::string& word = words[index];
    if (word == "--" || word.starts_with("-- ") || word.find("=-- ") != std::string::npos ||
        word.find(" -- ") != std::string::npos)
      return suite_named("command");
    if (words[index].starts_with("--suite="))
      name.text = words[index].substr(words[index].find('=') + 1);
    if (words[index] == "--suite" && index + 1 < words.size()) name.text = words[index + 1];
  }
  Suite suite = find_suite(name, words);
  if (!suite.no_turns_reason.empty()) name.fail(suite.no_turns_reason);
  return suite;
}

}  // namespace userbench
