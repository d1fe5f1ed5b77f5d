#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"
#include "run/options/suite_file.hpp"
#include "run/plan.hpp"

namespace userbench {

/// A default, never a flag: the batch size of built-in models, in place of their own.
inline constexpr const char* kBuiltinBatchSize = "builtin_batch_size";

/// The planning half of a userbenchmark, which turns options into cases without LibTorch.
struct Suite {
  std::string name;
  std::string description;
  /// Its own, beside those that every suite has.
  std::function<OptionSpecs()> own_options;
  /// `file` is empty without --config, and `flags` override it.
  std::function<std::vector<PlannedCase>(const SuiteFile& file, const Options& flags,
                                         Problems& problems)>
      plan_cases;
  /// If not, its cases are microbenchmarks, and its own options are all that it has.
  bool takes_steps = true;

  [[nodiscard]] OptionSpecs options() const;

  /// The flags over the top level of the suite YAML that they name.
  struct Planned {
    Plan plan;
    Options options;
  };

  /// Throws an InputError with everything that is wrong with the flags and the files they name.
  /// `defaults` are weaker than the file.
  [[nodiscard]] Planned plan(const Options& flags, const Options& defaults = {}) const;
};

std::span<const Suite> suites();

/// One that is built in, or else a plugin's if the `words` after its name can lead to a plugin.
Suite find_suite(const Value& name, const std::vector<std::string>& words);

}  // namespace userbench
