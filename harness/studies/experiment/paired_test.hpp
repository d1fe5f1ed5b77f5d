#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/compare/evidence.hpp"

namespace userbench {

/// One pair of processes as one sample: the median over its rounds of the logarithm of treatment
/// over control. Most noise hits both turns of a round alike; the median ignores what hit one.
double pair_log_ratio(const PairTimes& pair);

enum class BisectAnswer : std::uint8_t { kGood, kBad, kSkip };

/// `sought` is the size of the regression that the bisection is looking for.
BisectAnswer bisect_answer(const Evidence& evidence, double sought);

/// Collects pairs until a planned look gives a clear answer, keeping the error rate within `alpha`.
class PairedTest {
 public:
  struct Question {
    double threshold;
    bool bisect = false;
  };

  PairedTest(Question question, double alpha) : question_(question), alpha_(alpha) {}

  void add(double log_ratio);

  [[nodiscard]] bool is_decided() const { return decision_.has_value(); }
  /// That of the deciding look, or else of a last one. There is none before the second pair.
  [[nodiscard]] std::optional<Evidence> evidence() const;

  /// The size from which a change is reported.
  [[nodiscard]] double reported_from() const {
    return question_.threshold / (question_.bisect ? 2 : 1);
  }
  /// Whether the pairs so far, and `next`, point to such a change.
  [[nodiscard]] bool leans_to_change(double next) const;

 private:
  [[nodiscard]] Evidence look(double share) const;

  Question question_;
  double alpha_;
  std::vector<double> log_ratios_;
  std::optional<Evidence> decision_;
};

}  // namespace userbench
