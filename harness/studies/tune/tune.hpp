#pragma once

#include <string>

#include "os/input/options.hpp"
#include "run/plan.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench {

struct TunePlan {
  /// The destination and the labels of the run.
  Plan run;
  TuningSpace space;
  std::string objective;
  double budget_s = 0;
  /// How much longer than that the confirmation may take, while a gain is likely but undecided.
  double extension_s = 0;
  /// The result is written there as a suite YAML, unless this is empty.
  fs::path config;
};

/// Returns the tuning before anything has run.
Tuning pending_tuning(const TunePlan& plan);

/// Searches, confirms, saves and prints. Returns the exit status.
int run_tune(const TunePlan& plan);

}  // namespace userbench
