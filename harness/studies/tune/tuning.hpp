#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "studies/tune/space.hpp"

namespace userbench {

enum class Fate : std::uint8_t { kFaster, kNoFaster, kOutputDiffers, kUnsupported, kFailed };

inline constexpr std::array kFateNames{"faster", "no faster", "output differs", "unsupported",
                                       "failed"};

constexpr bool was_timed(Fate fate) { return fate == Fate::kFaster || fate == Fate::kNoFaster; }

/// One candidate against the best before it, in a single pair of processes.
struct Attempt {
  std::string change;
  /// All that set it apart from the stock run.
  std::string flags;
  Fate fate = Fate::kFailed;
  std::optional<double> step_ms;
  /// The best one's time over its own.
  std::optional<double> gain;
  /// From the stock outputs, as a share of their largest magnitude.
  std::optional<double> output_error;
  std::optional<double> tolerance;
  std::string note;
};

/// What `tune` found for one case.
struct Tuning {
  std::string id;
  std::string objective;
  /// The stock run's.
  Fields settings;
  Fields environment;
  Status status = Status::kPending;
  std::string error;
  std::vector<Attempt> attempts;
  std::vector<std::string> untried;
  /// What the search ended with.
  std::vector<Choice> best;

  /// Whether fresh pairs of processes bore out that it is faster. The figures below are theirs.
  bool confirmed = false;
  std::size_t pairs = 0;
  /// The time in which a batch is done.
  std::optional<double> stock_ms;
  /// The stock time over the best one's: exactly 1 if the stock settings are the best.
  std::optional<double> speedup;
  std::optional<Interval> interval;

  /// Runs the case as recommended: with `best` if that was confirmed, and else as it was.
  std::string command;
  std::vector<std::string> warnings;
};

}  // namespace userbench
