#pragma once

#include <array>
#include <cstddef>
#include <random>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "protocol/worker.hpp"

namespace userbench {

inline constexpr std::size_t kControl = 0;
inline constexpr std::size_t kTreatment = 1;
inline constexpr std::array kSides{kControl, kTreatment};
inline constexpr std::array kSideNames{"control", "treatment"};

template <class Value>
using BothSides = std::array<Value, 2>;

/// Two loaded workers, of which only the one whose turn it is may run.
class Pair {
 public:
  Pair() = default;
  Pair(const Pair&) = delete;
  Pair& operator=(const Pair&) = delete;
  virtual ~Pair() = default;

  virtual std::vector<double> step(std::size_t side, int count) = 0;
  virtual Profile profile(std::size_t side, int count) = 0;
  /// Empty if the worker cannot tell.
  virtual std::optional<Outputs> outputs(std::size_t side) = 0;
};

/// How each pair of a case spends its time.
struct TurnPlan {
  /// Steps in a turn.
  int block = 1;
  int rounds = 1;
};

/// What the user fixed.
struct TurnLimits {
  BothSides<std::optional<int>> warmup_steps;
  std::optional<int> timed_steps;
  double budget_s = 0;
};

/// The time of the last warm-up step of each side, after both have done their first.
BothSides<double> warm_up(Pair& pair, const TurnLimits& limits, BothSides<double> first_step_ms);

/// How many steps of that length make a turn.
int steps_in_turn(double step_ms);

/// `setup_s` is what starting and warming a pair took.
TurnPlan plan_turns(const TurnLimits& limits, BothSides<double> step_ms, double setup_s);

/// Each side goes first in half of the rounds, and which half is random.
PairTimes take_turns(Pair& pair, const TurnPlan& plan, std::mt19937& random);

/// The same with the recorder on; a profile for each turn is appended.
void profile_turns(Pair& pair, const TurnPlan& plan, std::mt19937& random,
                   BothSides<std::vector<Profile>>& profiles);

}  // namespace userbench
