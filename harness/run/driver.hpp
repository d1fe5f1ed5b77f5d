#pragma once

#include "base/non_copyable.hpp"
#include "run/plan.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// This is told a case's phase, and its progress from 0 to 1. It throws when the case must stop.
using PhaseObserver = std::function<void(std::string_view phase, double progress)>;

/// What the case loop lends a Driver for one case.
struct CaseRun {
  const CaseSpec& spec;
  CaseResult& result;
  const CaseFiles& files;
  const CaseDeadline& deadline;
  /// Call this often, but never while the clock runs.
  PhaseObserver observe;
  /// Starts workers that measure nothing for the result.
  std::function<std::unique_ptr<Instances>(const Launch&)> start_aside;
  std::function<void(const Fields&)> note_environment;

  /// Starts the case's workers, and adds an entry for each to the result's processes.
  [[nodiscard]] std::unique_ptr<Instances> start() const;
};

/// What loaded workers measured in one turn of an experiment.
struct Turn {
  std::vector<Series> series;
  /// The time that each unit of work took. If it is left empty, the turn is timed from outside.
  std::vector<double> steps_ms;
  /// All that the first worker said, if the turn was one request for steps.
  Stepped reply;
  /// A reason to doubt the turn's figures. It must be the same in every turn that has it.
  std::string warning;
};

/// How a suite measures its cases. Timeouts, failures, progress, saving and resuming are the case
/// loop's job, and any exception ends the case.
class Driver : public Interface {
 public:
  /// This is called before anything is saved, and may refuse the plan with an InputError.
  virtual void prepare(const Plan& /*plan*/) {}
  /// Measures the case in fresh workers. It is called once for each of --repeats.
  virtual void measure(const CaseRun& run) = 0;
  /// This is called after the last repeat, if all succeeded.
  virtual void check(const CaseRun& /*run*/) {}
  /// Returns reasons to doubt a measured case's figures, each with what to try.
  [[nodiscard]] virtual std::vector<std::string> warnings(const CaseSpec& /*spec*/,
                                                          const CaseResult& /*result*/,
                                                          const Fields& /*environment*/) const {
    return {};
  }
  /// This is called after the last case, once the result has been printed.
  virtual void conclude() {}

  /// Whether an experiment must have the workers load the case before their first turn. Only a
  /// loaded case can be profiled, or asked for its outputs.
  [[nodiscard]] virtual bool needs_loading() const { return true; }
  /// Describes the series on which the verdict of an experiment rests.
  [[nodiscard]] virtual Series primary() const { return latency_series({}); }
  /// A suite overrides this instead if that depends on the case.
  [[nodiscard]] virtual Series primary_of(const CaseSpec& /*spec*/) const { return primary(); }
  /// Whether a unit of work is one step of a loaded case, which has a sustained time and a profile.
  [[nodiscard]] bool times_steps(const CaseSpec& spec) const {
    return needs_loading() && primary_of(spec).quantity == quantity::kLatency;
  }
  /// Describes the series by which variants are ranked.
  [[nodiscard]] Series cost_of(const CaseSpec& spec) const {
    return times_steps(spec) ? sustained_series({}) : primary_of(spec);
  }
  /// Has the workers do `count` units of work, as one turn of an experiment.
  virtual Turn take_turn(Instances& workers, const CaseSpec& spec, int count) = 0;
};

}  // namespace userbench
