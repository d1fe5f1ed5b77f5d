#include "studies/explain/untouched_runs.hpp"

#include <cmath>

#include "base/sequences.hpp"

namespace userbench {
namespace {

constexpr std::size_t kRunsFromOwnSeed = 2;
constexpr std::size_t kRunsFromOtherSeeds = 4;
constexpr double kRoundingGap = 0.001;
constexpr double kLowerPrecisionGap = 0.02;

/// Returns the distance between the losses that both have, as a share of their size. One loss near
/// zero says little, so both are sums.
double gap_between(const OutputTrace& expected, const OutputTrace& actual) {
  double distance = 0;
  double size = 0;
  for (std::size_t step = 0; step < std::min(expected.losses.size(), actual.losses.size());
       ++step) {
    if (std::isfinite(expected.losses[step]) != std::isfinite(actual.losses[step]))
      return std::numeric_limits<double>::infinity();
    if (!std::isfinite(expected.losses[step])) continue;
    distance += std::abs(actual.losses[step] - expected.losses[step]);
    size += std::abs(expected.losses[step]);
  }
  return distance == 0 ? 0 : distance / size;
}

double size_of_update(const OutputTrace& trace) {
  double size = 0;
  for (const OutputSample& tensor : trace.update.tensors)
    for (const double change : tensor.values) size += std::isfinite(change) ? std::abs(change) : 0;
  return size;
}

/// At a small learning rate, a few losses would not show that nothing is learnt.
bool updates_alike(std::span<const OutputTrace> runs, const OutputTrace& fixed) {
  constexpr double kWidestRatio = 2;
  const auto [least, most] = std::ranges::minmax(mapped(runs, size_of_update));
  const double size = size_of_update(fixed);
  return size >= least / kWidestRatio && size <= most * kWidestRatio;
}

}  // namespace

bool UntouchedRuns::wants_own_seed() const { return runs_.size() < kRunsFromOwnSeed; }

void UntouchedRuns::add(OutputTrace trace) {
  if (wants_own_seed()) runs_.push_back(std::move(trace));
}

bool UntouchedRuns::wants_other_seed(const OutputTrace& fixed, const Settings& settings) const {
  return runs_.size() < kRunsFromOwnSeed + kRunsFromOtherSeeds && runs_.front().has_losses() &&
         is_on_other_seed(fixed, settings) &&
         check(fixed, settings).check.sameness == Sameness::kDifferent;
}

/// A program that does not repeat itself is in effect on another seed each time.
bool UntouchedRuns::is_on_other_seed(const OutputTrace& fixed, const Settings& settings) const {
  return reorders_random_numbers(fixed, settings) ||
         (runs_.size() > 1 && gap_between(runs_[0], runs_[1]) > kRoundingGap);
}

/// A generator that no seed fixes differs between untouched runs too, and so tells nothing.
bool UntouchedRuns::reorders_random_numbers(const OutputTrace& fixed,
                                            const Settings& settings) const {
  // In another layout, dropout gives the same numbers to other values.
  const bool draws = fixed.random_states.front() != fixed.random_states.back();
  if (draws && settings.channels_last && gap_between(runs_.front(), fixed) > kRoundingGap)
    return true;
  const OutputTrace& second = runs_[std::min<std::size_t>(1, runs_.size() - 1)];
  const std::size_t step =
      std::min({runs_.front().losses.size(), second.losses.size(), fixed.losses.size()}) - 1;
  const std::vector<std::int64_t>& usual = runs_.front().random_states[step];
  const std::vector<std::int64_t>& again = second.random_states[step];
  const std::vector<std::int64_t>& own = fixed.random_states[step];
  for (std::size_t index = 0; index < std::min({usual.size(), again.size(), own.size()}); ++index)
    if (usual[index] == again[index] && usual[index] != own[index]) return true;
  return false;
}

Proof UntouchedRuns::check_losses(const OutputTrace& fixed, const Settings& settings) const {
  const double least = settings.names_lower_precision() ? kLowerPrecisionGap : kRoundingGap;
  const double repeat_gap = runs_.size() > 1 ? gap_between(runs_[0], runs_[1]) : 0;
  const bool is_other_seed = is_on_other_seed(fixed, settings);
  const std::span runs = std::span(runs_).first(is_other_seed ? runs_.size() : 1);
  double gap = std::numeric_limits<double>::infinity();
  double allowed = std::max(least, std::isfinite(repeat_gap) ? repeat_gap : 0);
  for (const OutputTrace& run : runs) {
    gap = std::min(gap, gap_between(run, fixed));
    for (const OutputTrace& other : runs)
      if (const double own = gap_between(run, other); std::isfinite(own))
        allowed = std::max(allowed, own);
  }
  if (!std::isfinite(gap)) return {{Sameness::kDifferent, "its loss is not finite"}};
  Proof proof{.check = {Sameness::kSame},
              .loss_gap = gap,
              .allowed_loss_gap = allowed,
              .changes_arithmetic = !is_other_seed && gap > repeat_gap,
              .changes_random_numbers = reorders_random_numbers(fixed, settings)};
  if (gap > allowed) {
    proof.check = {Sameness::kDifferent,
                   fmt::format("its first losses differ by {:.2f}%, where {:.2f}% is allowed",
                               100 * gap, 100 * allowed)};
  } else if (!updates_alike(runs, fixed)) {
    proof.check = {Sameness::kDifferent, "its first update has another size"};
  }
  return proof;
}

Proof UntouchedRuns::check(const OutputTrace& fixed, const Settings& settings) const {
  const OutputTrace& first = runs_.front();
  Proof proof;
  if (first.has_losses()) {
    proof = check_losses(fixed, settings);
  } else if (runs_.size() > 1 &&
             check_outputs(first, runs_[1], full_precision_tolerance(settings)).sameness ==
                 Sameness::kDifferent) {
    proof.check = unrepeatable_outputs();
  } else {
    proof.check = check_outputs(first, fixed, rounding_tolerance(settings));
    proof.changes_arithmetic = proof.check.gap && proof.check.gap->error > 0;
  }
  // Other random numbers hide the rounding of a compiler, which is there all the same.
  proof.changes_arithmetic |= settings.names_lower_precision() ||
                              (proof.changes_random_numbers && settings.backend == kCompileBackend);
  return proof;
}

}  // namespace userbench
