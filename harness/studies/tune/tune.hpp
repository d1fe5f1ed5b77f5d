#pragma once

#include <string>

#include "os/input/options.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench {

struct TunePlan {
  /// Of the one case.
  Plan stock;
  TuningSpace space;
  std::string objective;
  double budget_s = 0;
  /// Where to write the result as a suite YAML with `run_options`; empty for nowhere.
  fs::path config;
  OptionSpecs run_options;
};

/// Before anything has run.
Tuning pending_tuning(const TunePlan& plan);

/// Searches, confirms, saves and prints. Returns the exit status.
int run_tune(const TunePlan& plan);

}  // namespace userbench
