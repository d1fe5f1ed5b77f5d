#include "analysis/compare/paired.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/sequences.hpp"

namespace userbench {
namespace {

/// A size is known when its interval is this narrow each way. A few pairs can agree by chance, and
/// very many would narrow it little more.
constexpr double kPreciseHalfWidth = 0.02;
constexpr std::size_t kFewestForSize = 8;
constexpr std::size_t kMostForSize = 40;

std::optional<double> log_ratio_of(double control, double treatment) {
  if (control == treatment) return 0;
  if (std::min(control, treatment) <= 0) return std::nullopt;
  return std::log(treatment / control);
}

/// Returns how far the rounds inside the pairs leave their estimate in doubt.
double doubt_from_rounds(std::span<const PairSamples> pairs, std::span<const double> log_ratios,
                         double alpha) {
  std::vector<double> residuals;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const PairSamples& pair = pairs[index];
    for (std::size_t round = 0; round < pair.control.size() && pair.control.size() > 1; ++round)
      residuals.push_back(log_ratio_of(pair.control[round], pair.treatment[round]).value_or(0) -
                          log_ratios[index]);
  }
  return residuals.empty() ? 0 : estimate_trimmed_mean(residuals).half_width(alpha);
}

double worst_luck(const Question& question) {
  return std::max(question.worst_luck, question.luck + kUsualLuck);
}

/// Adds up the doubt from the rounds, from the usual luck, and from what the pairs disagree on.
Interval interval_of_few(std::span<const PairSamples> pairs, std::span<const double> log_ratios,
                         const Question& question) {
  constexpr double kAmpleDegrees = 1000;
  const Estimate luck{0, question.luck / std::sqrt(log_ratios.size()), kAmpleDegrees};
  Estimate between = estimate_mean(log_ratios);
  // The usual luck is allowed for, so two pairs are spared Student's 13 standard errors.
  between.degrees_of_freedom = std::max(2.0, between.degrees_of_freedom);
  const double half =
      std::hypot(doubt_from_rounds(pairs, log_ratios, question.alpha),
                 luck.half_width(question.alpha), between.half_width(question.alpha));
  if (pairs.size() == 1) return {between.center - half, between.center + half};
  const auto [least, most] = std::ranges::minmax(log_ratios);
  return {std::max(between.center - half, least - worst_luck(question)),
          std::min(between.center + half, most + worst_luck(question))};
}

BisectAnswer bisect_answer(const Evidence& worsening, double sought) {
  if (judge(worsening, Better::kLower, sought / 2) == Verdict::kRegressed)
    return BisectAnswer::kBad;
  return worsening.interval && worsening.interval->high < std::log1p(sought) ? BisectAnswer::kGood
                                                                             : BisectAnswer::kSkip;
}

/// Checks the pairs once, at that share of the error rate. A few pairs get all of it.
Answer check(std::span<const PairSamples> pairs, std::span<const double> log_ratios,
             const Question& question, double share) {
  const double center =
      pairs.size() < kFirstCheck ? mean(log_ratios) : estimate_trimmed_mean(log_ratios).center;
  const Interval interval =
      pairs.size() < kFirstCheck
          ? interval_of_few(pairs, log_ratios, question)
          : estimate_trimmed_mean(log_ratios).interval(question.alpha * share);
  const double tick =
      question.resolution > 0 ? question.resolution / median(pairs.front().control) : 0;
  const Evidence evidence{.basis = Basis::kPaired,
                          .log_ratio = center,
                          .interval = Interval{std::min(interval.low, center - tick),
                                               std::max(interval.high, center + tick)},
                          .samples = pairs.size()};
  Answer answer{
      .evidence = evidence,
      .verdict = judge(evidence, question.better, question.reported_from()),
      .for_bisect = bisect_answer(
          question.better == Better::kLower ? evidence : evidence.inverted(), question.threshold)};
  answer.is_clear = question.kind == Question::Kind::kBisect
                        ? answer.for_bisect != BisectAnswer::kSkip
                        : answer.verdict != Verdict::kInconclusive;
  return answer;
}

Answer find_change(std::span<const PairSamples> pairs, std::span<const double> log_ratios,
                   const Question& question) {
  for (std::size_t count = kFirstCheck; count <= pairs.size(); ++count) {
    const std::optional<double> share = interim_share(count);
    if (!share) continue;
    Answer answer = check(pairs.first(count), log_ratios.first(count), question, *share);
    answer.is_settled = answer.is_clear;
    if (answer.is_settled) return answer;
  }
  Answer answer = check(pairs, log_ratios, question, kFinalShare);
  answer.is_settled = answer.is_clear && pairs.size() > 1 && pairs.size() < kFirstCheck &&
                      (question.is_rough || are_all_beyond(log_ratios, worst_luck(question)));
  return answer;
}

}  // namespace

bool are_all_beyond(std::span<const double> log_ratios, double gap) {
  return !log_ratios.empty() &&
         (std::ranges::min(log_ratios) > gap || std::ranges::max(log_ratios) < -gap);
}

std::optional<double> pair_log_ratio(const PairSamples& pair) {
  if (pair.adds_up) return log_ratio_of(mean(pair.control), mean(pair.treatment));
  std::vector<double> rounds;
  for (std::size_t round = 0; round < pair.control.size(); ++round) {
    const std::optional<double> own = log_ratio_of(pair.control[round], pair.treatment[round]);
    if (!own) return std::nullopt;
    rounds.push_back(*own);
  }
  return median(rounds);
}

Answer judge_pairs(std::span<const PairSamples> pairs, const Question& question) {
  const std::vector<double> log_ratios =
      mapped(pairs, [](const PairSamples& pair) { return pair_log_ratio(pair).value_or(0); });
  if (question.kind == Question::Kind::kChange || question.kind == Question::Kind::kBisect)
    return find_change(pairs, log_ratios, question);
  // Stopping on the width, and not on the estimate, spends none of the error rate.
  Answer answer = check(pairs, log_ratios, question, 1);
  const Interval interval = answer.evidence.interval.value_or(Interval{});
  const bool is_precise =
      pairs.size() >= kFewestForSize && interval.high - interval.low <= 2 * kPreciseHalfWidth;
  answer.is_settled =
      question.kind == Question::Kind::kSize && (is_precise || pairs.size() >= kMostForSize);
  return answer;
}

}  // namespace userbench
