#include "studies/experiment/paired_test.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"

namespace userbench {

double pair_log_ratio(const PairTimes& pair) {
  std::vector<double> rounds;
  rounds.reserve(pair.control_ms.size());
  for (std::size_t i = 0; i < pair.control_ms.size(); ++i)
    rounds.push_back(std::log(pair.treatment_ms[i] / pair.control_ms[i]));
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
  const Evidence now = look(*share);
  const bool is_clear =
      question_.bisect ? bisect_answer(now, question_.threshold) != BisectAnswer::kSkip
                       : judge(now, Better::kLower, question_.threshold) != Verdict::kInconclusive;
  if (is_clear) decision_ = now;
}

std::optional<Evidence> PairedTest::evidence() const {
  if (decision_ || log_ratios_.size() < 2) return decision_;
  // With no look along the way, none of the error rate has been spent.
  return look(log_ratios_.size() < kFirstLook ? 1 : kFinalShare);
}

bool PairedTest::leans_to_change(double next) const {
  std::vector<double> all = log_ratios_;
  all.push_back(next);
  return std::abs(mean(all)) > std::log1p(reported_from());
}

Evidence PairedTest::look(double share) const {
  const Estimate estimate = estimate_mean(log_ratios_);
  return {.basis = Basis::kPaired,
          .log_ratio = estimate.center,
          .interval = estimate.interval(alpha_ * share),
          .samples = log_ratios_.size()};
}

}  // namespace userbench
