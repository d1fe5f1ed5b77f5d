#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "analysis/compare/evidence.hpp"

// Every live comparison asks judge_pairs() what its pairs of processes show, and whether it needs
// more of them. docs/methods.md gives the method.
namespace userbench {

/// A few pairs cannot show their own spread, so they are taken to have this standard deviation. It
/// is more than a shared machine usually has.
inline constexpr double kUsualLuck = 0.04;

/// The logarithm of the most by which chance alone sets two processes apart, unless the question
/// knows of more luck. The second is for a steady heap.
inline constexpr double kWorstLuck = 0.5;
inline constexpr double kWorstSteadyLuck = 0.3;

struct Question {
  enum class Kind : std::uint8_t {
    /// Is there a change past the threshold?
    kChange,
    /// Is there a regression of the threshold's size, as `git bisect` needs to know?
    kBisect,
    /// How large is the difference? More pairs are wanted until the interval is narrow.
    kSize,
    /// How much do the pairs vary? No number of them is enough.
    kNoise
  };

  Kind kind = Kind::kChange;
  double threshold = 0;
  /// The chance of a false alarm, over all the checks together.
  double alpha = kSuiteAlpha;
  Better better = Better::kLower;
  double luck = kUsualLuck;
  double worst_luck = kWorstLuck;
  /// The answer only guides a search, whose end is checked anew. So any clear look settles it.
  bool is_rough = false;
  /// The smallest step of the clock, in the unit of the samples.
  double resolution = 0;

  /// Returns the size from which a change is reported.
  [[nodiscard]] double reported_from() const { return threshold / (kind == Kind::kBisect ? 2 : 1); }
};

/// These go from best to worst. Among several series, the worst answer wins.
enum class BisectAnswer : std::uint8_t { kGood, kSkip, kBad };

struct Answer {
  /// It comes from the check that settled the question, or else from all the pairs.
  Evidence evidence;
  Verdict verdict = Verdict::kInconclusive;
  BisectAnswer for_bisect = BisectAnswer::kSkip;
  /// The evidence answers the question, although more pairs might still overturn it.
  bool is_clear = false;
  /// More pairs are not needed.
  bool is_settled = false;
};

/// Whether there are some, and all lie further than `gap` from zero on the same side.
bool are_all_beyond(std::span<const double> log_ratios, double gap);

/// Makes one sample of a pair of processes, the logarithm of treatment over control. Unless its
/// values add up, that is the median over its rounds: most noise hits both turns of a round alike,
/// and the median ignores the rest. There is none if values that differ are not both above zero.
std::optional<double> pair_log_ratio(const PairSamples& pair);

/// The pairs are in the order in which they were measured. There must be one, and each must have a
/// ratio.
Answer judge_pairs(std::span<const PairSamples> pairs, const Question& question);

}  // namespace userbench
