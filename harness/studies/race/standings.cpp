#include "studies/race/standings.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"
#include "analysis/statistics/sequential.hpp"

namespace userbench {
namespace {

/// No noise explains the first ratio. The second counts only if the two can be told apart as well.
constexpr double kHopelessRatio = 2;
constexpr double kLosingRatio = 1.25;

/// The errors of separate estimates add as squares.
Evidence difference_of(const Evidence& first, const Evidence& second) {
  const auto width = [](const Evidence& own) {
    return own.interval ? own.interval->high - own.interval->low : 0;
  };
  const double center = second.log_ratio - first.log_ratio;
  const double half = std::hypot(width(first), width(second)) / 2;
  return {.log_ratio = center, .interval = Interval{center - half, center + half}};
}

}  // namespace

std::optional<Evidence> Standings::contrast(std::size_t baseline, std::size_t entry) const {
  const std::vector<PairSamples> pairs = tally_->pairs(baseline, entry, series_.name);
  if (pairs.empty()) return std::nullopt;
  if (baseline == entry) return Evidence{.interval = Interval{0, 0}, .samples = pairs.size()};
  const Evidence evidence = judge_pairs(pairs, question_).evidence;
  return series_.better == Better::kLower ? evidence : evidence.inverted();
}

std::optional<Evidence> Standings::against_reference(std::size_t entry) const {
  return contrast(0, entry);
}

std::optional<double> Standings::value_of(std::size_t entry) const {
  const std::optional<Evidence> evidence = against_reference(entry);
  if (!evidence) return std::nullopt;
  return typical_value(tally_->pairs(0, 0, series_.name), &PairSamples::control) *
         std::exp(evidence->log_ratio * (series_.better == Better::kLower ? 1 : -1));
}

bool Standings::can_tell_apart(std::size_t first, std::size_t second) const {
  std::optional<Evidence> evidence = contrast(first, second);
  // Each has had more turns with the reference than the two have had together.
  if (!evidence || evidence->samples < kFirstCheck) {
    evidence = difference_of(against_reference(first).value_or(Evidence{}),
                             against_reference(second).value_or(Evidence{}));
  }
  return is_change(judge(*evidence, Better::kLower, question_.threshold));
}

std::optional<Verdict> Standings::settled_verdict(std::size_t first, std::size_t second) const {
  const std::vector<PairSamples> pairs = tally_->pairs(first, second, series_.name);
  if (pairs.size() < kFirstCheck) return std::nullopt;
  Question question = question_;
  question.kind = Question::Kind::kChange;
  const Answer answer = judge_pairs(pairs, question);
  return answer.is_settled ? std::optional(answer.verdict) : std::nullopt;
}

double Standings::lowest_cost(std::size_t entry) const {
  double lowest = std::numeric_limits<double>::infinity();
  for (const PairSamples& pair : tally_->pairs(entry, entry, series_.name))
    for (const double value : pair.control)
      lowest = std::min(lowest, series_.better == Better::kLower ? value : 1 / value);
  return lowest;
}

bool Standings::is_clearly_slower(std::size_t entry, std::size_t rival) const {
  const double ratio = std::exp(against_reference(entry).value_or(Evidence{}).log_ratio -
                                against_reference(rival).value_or(Evidence{}).log_ratio);
  // A disturbance may have slowed only the reference, which leaves the two's own times as they
  // were.
  if (lowest_cost(entry) < kLosingRatio * lowest_cost(rival)) return false;
  return ratio > kHopelessRatio || (ratio > kLosingRatio && can_tell_apart(entry, rival));
}

}  // namespace userbench
