#pragma once

#include "studies/experiment/contender.hpp"

// How a lineup spends its time. A round gives each contender one turn, which is a block of steps.
namespace userbench {

/// The median of fewer rounds could not leave out one that was disturbed.
inline constexpr int kFewestRounds = 3;

enum class TurnStyle : std::uint8_t {
  kEqualSteps,
  /// The contenders may differ widely in speed, so each gets a short time and not the same count.
  kEqualTimes,
  /// The lineup costs nothing to start, so it can be a round or so.
  kBrief
};

/// What the user and the study fixed.
struct TurnLimits {
  std::optional<int> timed_steps;
  double budget_s = 0;
  TurnStyle style = TurnStyle::kEqualSteps;
  /// Whether a unit of work is a step, and so has a sustained time.
  bool times_steps = true;
  /// A question about the typical step alone has no need to look for rare ones.
  bool seeks_recurring_work = true;
  /// A turn may have to start its processes, so each contender gets only one.
  bool has_one_round = false;
  /// The smallest change that matters, if a pair is only asked whether there is one.
  std::optional<double> threshold;
};

/// What is known of how a variant's steps go.
struct Pace {
  /// The mean time of a step, or 0 while that is unknown.
  double step_ms = 0;
  /// A lineup needs this many steps to see the recurring work that an earlier one saw.
  int least_steps = 0;
  std::optional<int> warmup_steps;
  /// How many of a process's first steps are slower than the later ones.
  int cold_steps = kWarmupSteps;
  /// Its steps differ so much that the mean of a few would depend on which they are.
  bool is_uneven = false;
  /// A slower step has recurred at a fixed distance, which a short lineup might not reach.
  bool has_period = false;
  /// The most steps that one process has taken.
  std::size_t most_steps = 0;

  /// Where steps are alike, this counts for each the processes in which it was slow. It is -1 for a
  /// step that was not slow in one of them.
  std::vector<int> times_slow;

  /// Learns from the timed steps of one process.
  void note(std::span<const double> steps_ms);
  /// Does the same where every step should do the same work. A step that is slow only in some
  /// processes is then a stall, and no reason for longer lineups. `first_step` is the first one's
  /// index.
  void note_alike(std::vector<double> steps_ms, std::size_t first_step);
};

/// The rounds of a pair may end before their count, once more could not matter to the verdict.
struct EarlyEnd {
  /// The standard error of the rounds must be below this, after at least that many steps.
  double error = 0;
  double steps = 0;
  /// A large gain needs those steps at any error, and a large slowdown only these. No rare work can
  /// make up for a slower latency, but it could undo a gain.
  double steps_if_slowed = 0;
};

struct TurnPlan {
  int block = 1;
  int rounds = 1;
  /// If there are any, each contender has its own count in place of `block`.
  std::vector<int> own_blocks;
  /// These steps start each contender's first turn, to use up what its loader had prepared.
  int lead_in = 0;
  /// If the steps prove slower than was thought, the rounds end after this time and `least_steps`.
  /// Within it, more rounds may be added. Without it, the count is fixed.
  std::optional<double> longest_s;
  /// Without this, a lone slow step is taken for a stall, and adds no rounds.
  bool may_have_recurring_work = true;
  int least_steps = 0;
  bool times_steps = true;
  std::optional<EarlyEnd> early_end;

  [[nodiscard]] int block_of(std::size_t contender) const {
    return own_blocks.empty() ? block : own_blocks.at(contender);
  }
};

/// Returns how many of the first steps a process with these timed ones had to leave out.
int count_cold_steps(std::span<const double> first_ms, std::span<const double> timed_ms);

/// Takes each contender through its warm-up, and fills in the paces that were unknown.
void warm_up(const Lineup& lineup, const TurnLimits& limits, std::span<Pace> paces);

enum class Errand : std::uint8_t {
  /// The lineup takes more steps, to find work that recurs only rarely.
  kScout,
  kMeasure,
  /// A change is plain, and all that is left to show is that other processes have it too.
  kConfirm
};

/// `setup_s` is how long the lineup took to start and warm up.
TurnPlan plan_turns(const Lineup& lineup, const TurnLimits& limits, std::span<const Pace> paces,
                    double setup_s, Errand errand = Errand::kMeasure);

}  // namespace userbench
