#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/compare/evidence.hpp"

namespace userbench {

/// Makes one sample of a pair of processes: the median over its rounds of the logarithm of
/// treatment over control. Most noise hits both turns of a round alike, and the median ignores the
/// rest. There is none if values that differ are not both above zero.
std::optional<double> pair_log_ratio(const PairSamples& pair);

/// These go from best to worst. Among several series, the worst answer wins.
enum class BisectAnswer : std::uint8_t { kGood, kSkip, kBad };

/// `sought` is the size of the regression that the bisection is looking for.
BisectAnswer bisect_answer(const Evidence& evidence, double sought);

/// Collects pairs until a planned check gives a clear answer. Each check uses a stricter limit, so
/// that together they keep the error rate within `alpha`.
class PairedTest {
 public:
  struct Question {
    double threshold;
    bool bisect = false;
    Better better = Better::kLower;
  };

  PairedTest(Question question, double alpha) : question_(question), alpha_(alpha) {}

  void add(double log_ratio);

  [[nodiscard]] bool is_decided() const { return decision_.has_value(); }
  /// Returns the evidence of the deciding check, or else of a last one. It takes two pairs.
  [[nodiscard]] std::optional<Evidence> evidence() const;

  /// Returns the size from which a change is reported.
  [[nodiscard]] double reported_from() const {
    return question_.threshold / (question_.bisect ? 2 : 1);
  }
  /// Whether two or more pairs so far point to such a change.
  [[nodiscard]] bool leans_to_change() const;
  [[nodiscard]] BisectAnswer answer_for_bisect() const;

 private:
  [[nodiscard]] Evidence check(double share) const;
  [[nodiscard]] BisectAnswer answer_from(const Evidence& evidence) const;

  Question question_;
  double alpha_;
  std::vector<double> log_ratios_;
  std::optional<Evidence> decision_;
};

}  // namespace userbench
