#include "studies/experiment/paired_test.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"

namespace userbench {

std::optional<double> pair_log_ratio(const PairSamples& pair) {
  std::vector<double> rounds(pair.control.size());
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    if (pair.control[round] == pair.treatment[round]) continue;
    if (std::min(pair.control[round], pair.treatment[round]) <= 0) return std::nullopt;
    rounds[round] = std::log(pair.treatment[round] / pair.control[round]);
  }
  return median(rounds);
}

BisectAnswer bisect_answer(const Evidence& evidence, double sought) {
  if (judge(evidence, Better::kLower, sought / 2) == Verdict::kRegressed) return BisectAnswer::kBad;
  return evidence.interval && evidence.interval->high < std::log1p(sought) ? BisectAnswer::kGood
                                                                           : BisectAnswer::kSkip;
}

void PairedTest::add(double log_ratio) {
  log_ratios_.push_back(log_ratio);
  const std::optional<double> share = interim_share(log_ratios_.size());
  if (decision_ || !share) return;
  const Evidence now = check(*share);
  const bool is_clear =
      question_.bisect ? answer_from(now) != BisectAnswer::kSkip
                       : judge(now, Better::kLower, question_.threshold) != Verdict::kInconclusive;
  if (is_clear) decision_ = now;
}

std::optional<Evidence> PairedTest::evidence() const {
  if (decision_ || log_ratios_.size() < 2) return decision_;
  // With no check along the way, none of the error rate has been spent.
  return check(log_ratios_.size() < kFirstCheck ? 1 : kFinalShare);
}

bool PairedTest::leans_to_change() const {
  return log_ratios_.size() > 1 && std::abs(median(log_ratios_)) > std::log1p(reported_from());
}

BisectAnswer PairedTest::answer_for_bisect() const {
  const std::optional<Evidence> now = evidence();
  return now ? answer_from(*now) : BisectAnswer::kSkip;
}

BisectAnswer PairedTest::answer_from(const Evidence& evidence) const {
  return bisect_answer(question_.better == Better::kLower ? evidence : evidence.inverted(),
                       question_.threshold);
}

Evidence PairedTest::check(double share) const {
  const Estimate estimate = estimate_trimmed_mean(log_ratios_);
  return {.basis = Basis::kPaired,
          .log_ratio = estimate.center,
          .interval = estimate.interval(alpha_ * share),
          .samples = log_ratios_.size()};
}

}  // namespace userbench
