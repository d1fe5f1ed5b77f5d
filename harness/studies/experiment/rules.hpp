#pragma once

#include "analysis/compare/paired.hpp"
#include "os/input/options.hpp"
#include "studies/experiment/live_starter.hpp"
#include "studies/experiment/turn_plan.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

inline constexpr double kDefaultExperimentBudgetS = 60;

/// A gain below this is not worth a setting, so it is a tie.
inline constexpr double kSmallestGain = 0.02;

struct Budget {
  /// The time that the experiment can count on, which also sizes its samples.
  double seconds = 0;
  /// How much longer it may go on while its estimate is past the threshold, but undecided.
  double extension_s = 0;

  [[nodiscard]] bool is_default() const { return extension_s > 0; }

  /// A budget that the user typed is a promise. A default one may be spent three times.
  static Budget of(double seconds, bool is_default) {
    return {seconds, is_default ? 2 * seconds : 0};
  }
  /// Reads --budget.
  static Budget of(const Options& options, double default_s) {
    const Value* typed = options.find("budget");
    return of(typed == nullptr ? default_s : typed->as_seconds(), typed == nullptr);
  }
};

/// What an experiment does about a variant whose outputs are not known to be the baseline's.
enum class OutputRule : std::uint8_t {
  /// They are not expected to be, so they are not compared.
  kIgnore,
  /// The study reads the check.
  kRecord,
  kWarn,
  /// A variant fails if they differ.
  kRefuseDifferent,
  /// It fails too if they could not be checked.
  kRequireSame
};

/// What a study asks of an experiment.
struct ExperimentRules {
  Question::Kind question = Question::Kind::kChange;
  /// Returns the smallest change that matters in a row.
  std::function<double(const ComparisonRow&)> threshold;
  /// The names of the series that count beside the primary one and sustained time.
  std::vector<std::string> counted;
  /// If this names a series, the experiment is over once that one is settled.
  std::string follows;
  /// Throughput says little beside sustained time, so it has a row only if it counts or with this.
  bool shows_throughput = false;
  /// The chance of a false alarm, which the counted series of all variants share.
  double alpha = kSuiteAlpha;
  double luck = kUsualLuck;
  /// The change sought is large, and the answer is checked later, so two brief pairs will do.
  bool is_rough = false;
  Budget budget;
  TurnStyle style = TurnStyle::kEqualSteps;
  /// Whether pairs may run on a steady heap, for as long as the ordinary one agrees with them.
  bool may_steady_heap = false;
  /// The variants may be near twins, so a gap that page faults explain can be chance.
  bool doubts_page_faults = false;

  OutputRule outputs = OutputRule::kIgnore;
  /// The largest relative error of outputs that still counts as the same.
  double tolerance = kFloat32Tolerance;
  /// Whether to profile a change for its causes, and to say when the budget is too small.
  bool explains = false;
  Blocks blocks = Blocks::kRolledUp;

  Forking forking;
  /// How long a worker may be silent, if the cases have no timeout.
  std::optional<double> patience_s;
  /// Returns where a variant's output goes, in place of the experiment's own folder.
  std::function<fs::path(std::size_t variant)> log_of;
  /// Whether a variant is left out of the next lineup.
  std::function<bool(std::size_t variant)> sits_out;
  /// This sees every process before its first step.
  std::function<void(std::size_t variant, Contender&)> on_start;
  /// This sees each variant's first process once it is warm, and throws if that must not be judged.
  std::function<void(std::size_t variant, const ProcessFacts&)> vet;
  /// This is called after each sample, whether or not it succeeded.
  std::function<void()> on_sample;
};

}  // namespace userbench
