#pragma once

#include "run/driver.hpp"
#include "run/options/run_options.hpp"
#include "run/options/suite_file.hpp"

namespace userbench {

/// A userbenchmark. Each folder's suite.cpp returns one from suite().
struct Suite {
  std::string name;
  std::string description;
  /// All its options, which include basic_run_options().
  OptionSpecs options;
  /// Turns options into cases. `file` is empty without --config, and `flags` override it.
  std::function<std::vector<CaseSpec>(const SuiteFile& file, const Options& flags,
                                      Problems& problems)>
      plan_cases;
  std::function<std::unique_ptr<Driver>()> make_driver;
  /// If its cases cannot take turns in an experiment, this says why and what to do.
  std::string no_turns_reason;
  /// Set this if the bundled worker measures no series that the suite itself defines.
  bool has_no_own_series = false;

  struct Planned {
    Plan plan;
    /// The flags, over the top level of the suite YAML that they name.
    Options options;
  };
  /// Throws an InputError with everything that is wrong with the flags and the files they name.
  /// `defaults` are weaker than the file.
  [[nodiscard]] Planned plan(const Options& flags, const Options& defaults = {},
                             PlanRules rules = {}) const;
  /// Does the same, but leaves it to the caller to apply select_cases().
  [[nodiscard]] Planned plan_every_case(const Options& flags, const Options& defaults,
                                        PlanRules rules) const;
};

/// Returns the suites that are built in, of which `cpu` is the first.
std::span<const Suite> suites();

/// Returns the built-in suite of that name, or else a plugin's.
Suite suite_named(const std::string& name);

/// Returns the suite that a user named. It is a plugin's only if the `words` after its name can
/// lead to a plugin.
Suite find_suite(const Value& name, const std::vector<std::string>& words);

/// Returns the suite of --suite, which decides what other flags there are, and so is looked for
/// before they are parsed. Throws an InputError if its cases cannot take turns in an experiment.
Suite suite_to_take_turns(const std::vector<std::string>& words);

}  // namespace userbench
