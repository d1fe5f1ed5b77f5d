// The loop of an experiment: whether to take another sample, of which variants, and on which heap.

#include "studies/experiment/experiment.hpp"

#include <cmath>

#include "analysis/statistics/sequential.hpp"
#include "base/statistics.hpp"
#include "os/console.hpp"
#include "os/process/signals.hpp"
#include "studies/experiment/luck.hpp"

namespace userbench {
namespace {

/// An interval needs two samples, whatever the budget.
constexpr std::size_t kFewestSamples = 2;
/// Samples vary in length, yet the budget is a promise, and a slow one must not run into --timeout.
constexpr double kMargin = 1.25;
constexpr double kSafeShareOfTimeout = 0.75;
/// A few samples this quick narrow the interval a lot, which is worth a budget that the user gave.
constexpr double kQuickSampleS = 1.5;

}  // namespace

Experiment::Experiment(std::vector<Variant> variants, Driver& driver, ExperimentRules rules,
                       std::unique_ptr<Starter> starter)
    : rules_(std::move(rules)),
      starter_(starter ? std::move(starter)
                       : std::make_unique<LiveStarter>(variants, driver, rules_.forking)),
      id_((variants.size() == 2 ? variants.back() : variants.front()).spec.id()),
      primary_(driver.primary_of(variants.front().spec)),
      cost_(driver.cost_of(variants.front().spec)),
      limits_{.budget_s = rules_.budget.seconds,
              .style = rules_.style,
              .times_steps = driver.times_steps(variants.front().spec)},
      causes_(rules_.explains && limits_.times_steps) {
  for (Variant& variant : variants) {
    const Pacing pacing = variant.spec.pacing;
    limits_.timed_steps = std::max(limits_.timed_steps, pacing.timed_steps);
    entrants_.push_back({std::move(variant), {.warmup_steps = pacing.warmup_steps}});
  }
  limits_.seeks_recurring_work = rules_.follows != primary_.name || primary_.name == cost_.name;
  if (entrants_.size() == 2 && seeks_change())
    limits_.threshold =
        std::min(question_for(1, primary_).reported_from(), question_for(1, cost_).reported_from());
}

void Experiment::run(const RunStore* store, Progress* progress, std::optional<double> seconds) {
  run_together({this}, seconds.value_or(rules_.budget.seconds), store, progress,
               [](Experiment&) {});
}

void Experiment::run_together(std::vector<Experiment*> open, double budget_s, const RunStore* store,
                              Progress* progress, const std::function<void(Experiment&)>& close) {
  double spent_s = 0;
  while (!open.empty()) {
    Experiment& next = **std::ranges::min_element(open, {}, &Experiment::spent_s);
    const double before_s = next.spent_s_;
    if (next.wants_sample(budget_s - spent_s)) {
      const double allowed_s =
          budget_s + (next.is_extended_ == true ? next.rules_.budget.extension_s : 0);
      if (progress != nullptr) progress->update("taking turns", std::min(1.0, spent_s / allowed_s));
      next.take_sample(next.next_positions(), store);
    } else {
      next.finish(store);
      close(next);
      std::erase(open, &next);
    }
    spent_s += next.spent_s_ - before_s;
  }
}

Positions Experiment::next_positions() const {
  Positions positions{0};
  for (std::size_t variant = 1; variant < entrants_.size(); ++variant) {
    if (outcome(variant).status == Status::kOk && !(rules_.sits_out && rules_.sits_out(variant)))
      positions.push_back(variant);
  }
  return positions;
}

bool Experiment::wants_sample(double left_s) {
  if (stop_signal() || outcome(0).status != Status::kOk) return false;
  const Positions positions = next_positions();
  const std::span others = std::span(positions).subspan(1);
  if (others.empty()) return false;
  const std::size_t fewest =
      std::ranges::min(mapped(others, [&](std::size_t variant) { return samples(variant); }));
  if (fewest < kFewestSamples) return true;

  const std::optional<double> timeout = timeout_s();
  const auto fits_in = [&](double seconds) {
    if (timeout) seconds = std::min(seconds, (kSafeShareOfTimeout * *timeout) - spent_s_);
    return kMargin * last_sample_s_ <= seconds;
  };
  if (std::ranges::all_of(others, [&](std::size_t variant) { return is_settled(variant); })) {
    return fewest < kFirstCheck && last_sample_s_ < kQuickSampleS && fits_in(left_s) &&
           rules_.style != TurnStyle::kBrief && !rules_.budget.is_default() && !rules_.is_rough;
  }
  if (fits_in(left_s)) return true;
  // Only this once may a clear look end it, as each look spends some of the error rate.
  if (!is_extended_) is_extended_ = is_promising(positions, /*needs_doubt=*/true);
  return *is_extended_ && is_promising(positions, /*needs_doubt=*/false) &&
         fits_in(left_s + rules_.budget.extension_s);
}

std::vector<Series> Experiment::decisive_series(std::size_t variant) const {
  std::vector<Series> all = tally_.series(variant);
  if (const Series* followed = find_item(all, rules_.follows, &Series::name)) return {*followed};
  std::erase_if(all, [&](const Series& series) { return !counts(series.name); });
  return all;
}

/// Once one measure of speed has regressed, the others can no longer change the verdict.
bool Experiment::is_settled(std::size_t variant) const {
  bool has_slowed = false;
  bool awaits_speed = false;
  for (const Series& series : decisive_series(variant)) {
    const Contrast own = contrast(variant, series);
    const bool is_of_speed = limits_.times_steps && is_speed(series.quantity);
    if (!is_of_speed && !own.is_settled) return false;
    awaits_speed = awaits_speed || !own.is_settled;
    has_slowed =
        has_slowed || (is_of_speed && own.is_settled && own.row.verdict == Verdict::kRegressed);
  }
  return has_slowed || !awaits_speed;
}

/// Whether an estimate is past its threshold. Among several variants only the best matters, and
/// only if it seems better than the baseline.
bool Experiment::is_promising(const Positions& positions, bool needs_doubt) const {
  const auto worsening = [&](std::size_t variant) {
    const std::optional<Answer> answer = contrast(variant, cost_).answer;
    return answer ? answer->evidence.log_ratio * (cost_.better == Better::kLower ? 1 : -1) : 0;
  };
  const std::size_t best = std::ranges::min(positions | std::views::drop(1), {}, worsening);
  if (rules_.question == Question::Kind::kSize && worsening(best) > 0) return false;
  bool leans = false;
  for (const Series& series : decisive_series(best)) {
    const Contrast own = contrast(best, series);
    if (needs_doubt && own.row.verdict == Verdict::kRegressed) return false;
    leans = leans || (own.leans_to_change(question_for(best, series)) && !own.is_settled &&
                      !(needs_doubt && own.answer && own.answer->is_clear));
  }
  return leans;
}

std::optional<double> Experiment::timeout_s() const {
  std::optional<double> longest;
  for (const Entrant& entrant : entrants_)
    longest = std::max(longest, entrant.variant.spec.timeout_s);
  return longest;
}

std::vector<double> Experiment::cost_ratios(const Series& series, Heap heap) const {
  return mapped(tally_.pairs(0, 1, series.name, heap), [&](const PairSamples& pair) {
    return pair_log_ratio(pair).value_or(0) * (series.better == Better::kLower ? 1 : -1);
  });
}

/// malloc makes some processes of a model fault their pages in again in every step, and others not.
/// So a gap that faults explain may be chance, until enough pairs have shown it.
double Experiment::heap_luck(std::size_t variant) const {
  const bool is_same_heap = spec(0).settings.allocator == spec(variant).settings.allocator;
  const bool doubts = rules_.doubts_page_faults && is_same_heap && tally_.heap() == Heap::kOrdinary;
  if (!doubts) return 0;
  const double gap = tally_.gap_from_page_faults(variant);
  if (!is_large_on_both_heaps()) return gap;
  return std::min(gap, std::abs(mean(cost_ratios(cost_, Heap::kOrdinary)) -
                                mean(cost_ratios(cost_, Heap::kSteady))));
}

/// A steady heap has no page faults to be lucky with, so one pair on it can vouch for the others.
bool Experiment::is_large_on_both_heaps() const {
  if (!rules_.may_steady_heap) return false;
  std::vector<double> ratios = cost_ratios(cost_, Heap::kSteady);
  return !ratios.empty() &&
         are_all_beyond(ratios += cost_ratios(cost_, Heap::kOrdinary), kWorstSteadyLuck);
}

bool Experiment::allocates_alike() const {
  const std::vector<PairSamples> pairs = tally_.pairs(0, 1, quantity::kAllocated);
  return !pairs.empty() && std::ranges::all_of(pairs, [](const PairSamples& pair) {
    return pair.control == pair.treatment;
  });
}

bool Experiment::is_plain(std::span<const double> ratios, double luck) const {
  return is_plain_change(ratios, question_for(1, cost_).reported_from(), luck);
}

bool Experiment::seeks_change() const {
  return rules_.question == Question::Kind::kChange || rules_.question == Question::Kind::kBisect;
}

/// Longer turns would not tell whether a large gap is luck; only more pairs do.
Errand Experiment::next_errand() const {
  if (rules_.style == TurnStyle::kBrief) return Errand::kMeasure;
  if (rules_.is_rough) return Errand::kConfirm;
  if (tally_.size() == 0) return limits_.seeks_recurring_work ? Errand::kScout : Errand::kMeasure;
  if (!seeks_change() || tally_.size() > kFirstCheck) return Errand::kMeasure;
  std::vector<double> ratios = cost_ratios(cost_, Heap::kOrdinary);
  ratios += cost_ratios(cost_, Heap::kSteady);
  return is_plain(ratios, 0) ? Errand::kConfirm : Errand::kMeasure;
}

/// The first pair has the ordinary heap. A steady one is worth trying only for a change that luck
/// could explain, and only if there is time for enough pairs to show their own spread.
Heap Experiment::next_heap() const {
  if (!rules_.may_steady_heap || tally_.size() == 0) return tally_.heap();
  if (is_large_on_both_heaps()) return Heap::kOrdinary;
  if (const std::size_t uncounted = tally_.size() - samples(); uncounted > 0) {
    // If the ordinary pairs settle nothing, a few steady ones may have disagreed only by chance.
    return samples() >= kFirstCheck && uncounted < kFirstCheck ? Heap::kSteady : tally_.heap();
  }
  const std::vector<double> ratios = cost_ratios(cost_, Heap::kOrdinary);
  const bool has_time = spent_s_ + (kFirstCheck * last_sample_s_) <= rules_.budget.seconds;
  const bool is_quicker = are_all_beyond(ratios, kWorstSteadyLuck) &&
                          !are_all_beyond(ratios, std::max(kWorstLuck, heap_luck(1) + kUsualLuck));
  return has_time && tally_.size() < kFirstCheck && (is_quicker || !is_plain(ratios, heap_luck(1)))
             ? Heap::kSteady
             : Heap::kOrdinary;
}

void Experiment::choose_heap() {
  const auto disagrees = [&](const Series& series) {
    const std::vector<double> steady = cost_ratios(series, Heap::kSteady);
    return steady.size() >= kFewestSamples &&
           heaps_disagree(cost_ratios(series, Heap::kOrdinary), steady,
                          question_for(1, series).reported_from(), allocates_alike());
  };
  if (!rules_.may_steady_heap || (heap_ == Heap::kOrdinary && tally_.size() == samples())) return;
  const bool needs_ordinary = is_large_on_both_heaps() || disagrees(primary_) || disagrees(cost_);
  tally_.count_on(needs_ordinary ? Heap::kOrdinary : Heap::kSteady);
}

void Experiment::warn(const std::string& warning) {
  if (has_item(warnings_, warning)) return;
  print_warning("{}: {}", id_, warnings_.emplace_back(warning));
}

}  // namespace userbench
