#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"

namespace userbench {

/// What a command asks of planning, beside what the user has typed.
struct PlanRules {
  /// A built-in model has a batch of 1 unless the user sets another.
  bool has_small_batches = false;
  /// A case that cannot run is no error, as it never is in a list of backends or precisions.
  bool keeps_refusals = false;
};

/// A suite YAML: a key for each flag, `extra_args` for flags as a string, `models` for settings
/// per model, and the `test_group` of TorchBench's group_bench.
struct SuiteFile {
  struct ModelSettings {
    Value model;
    Options options;
  };

  Options options;
  std::vector<ModelSettings> models;
  /// Every model runs once for each subgroup. There are none without a `test_group`.
  std::vector<Options> subgroups;
  /// The suite whose cases are planned from it.
  std::string suite;
  PlanRules rules;
};

/// Adds the file's mistakes to `problems`, and returns the settings that are valid.
SuiteFile read_suite_file(const fs::path& file, const OptionSpecs& specs, Problems& problems);

/// Looks for `name` as given, then in shipped_configs(), where ".yaml" may be left out.
fs::path find_suite_file(const Value& name);

}  // namespace userbench
