#pragma once

#include <string>
#include <vector>

#include "os/input/options.hpp"
#include "results/tree/reading.hpp"
#include "run/plan.hpp"

// A summary records the flags that planned it. Resuming plans them again, which shows whether the
// files that they name still give the same work.
namespace userbench {

/// Whether a flag is the user's own command, or "--env=NAME=VALUE" for a variable whose value is
/// not saved.
bool may_hold_secret(const std::string& flag);

/// Returns the flags that decide what is measured and how, but not where it is saved or run.
std::vector<std::string> measuring_flags(const OptionSpecs& specs, const Options& flags);

/// Returns those flags without the values of variables that may be secrets.
std::vector<std::string> flags_to_record(const OptionSpecs& specs, const Options& flags);

class Resumption {
 public:
  /// Reads the run that --resume names among `flags`.
  explicit Resumption(Options flags);

  /// Returns the run's own flags, overridden by those given now.
  [[nodiscard]] Options options(const OptionSpecs& specs) const;

  /// Leaves the cases that are still to run. Throws an InputError if it is not the run's plan.
  void narrow(Plan& plan, bool is_dry_run);

 private:
  void require_same_work(const Plan& plan);

  Options given_;
  SavedRun run_;
  Descriptor claim_;
};

}  // namespace userbench
