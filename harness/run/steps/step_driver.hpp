#pragma once

#include <span>

#include "run/driver.hpp"
#include "run/exports/staging.hpp"
#include "run/input_watch.hpp"

namespace userbench {

/// Measures a case that workers load once and then step: warm-up, timed steps and a profile.
class StepDriver : public Driver {
 public:
  void prepare(const Plan& plan) override { view_ = plan.view; }
  void measure(const CaseRun& run) override;
  [[nodiscard]] std::vector<std::string> warnings(const CaseSpec& spec, const CaseResult& result,
                                                  const Fields& environment) const override;
  Turn take_turn(Instances& workers, const CaseSpec& spec, int count) override;

  /// The latency of a turn is the mean of its instances'. With this, it is instead the time in
  /// which they finish one step between them.
  bool pools_instances = false;

 protected:
  /// Loads the case, and completes its result with what only that can tell.
  static Loaded load(const CaseRun& run, Instances& workers, const Staged& staged);
  /// Runs the steps of `spec`, and profiles those that it asks for, unless that has been done.
  /// Returns the sources that the steps ended with.
  FileHashes run_and_profile(const CaseRun& run, const CaseSpec& spec, Instances& workers,
                             const Loaded& loaded, std::span<ProcessSamples> samples) const;

 private:
  void profile_instrumented_copy(const CaseRun& run, CaseSpec spec) const;

  TableView view_;
  InputWatch repeats_;
};

}  // namespace userbench
