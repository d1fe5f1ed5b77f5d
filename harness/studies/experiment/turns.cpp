#include "studies/experiment/turns.hpp"

#include <cmath>
#include <numeric>

#include "analysis/compare/paired.hpp"
#include "analysis/statistics/cycles.hpp"
#include "analysis/statistics/estimate.hpp"
#include "base/statistics.hpp"
#include "run/steps/trends.hpp"

namespace userbench {
namespace {

/// Returns the contenders of each round, in their order.
std::vector<Positions> random_rounds(std::size_t contenders, int rounds, std::mt19937& random) {
  Positions order(contenders);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<Positions> all;
  for (int round = 0; round < rounds; ++round) {
    all.push_back(order);
    std::ranges::rotate(order, order.begin() + 1);
  }
  std::ranges::shuffle(all, random);
  return all;
}

/// Whether one step weighs so much that the mean depends on how often it recurs, and that is not
/// known yet.
bool has_lone_heavy_step(const TimedProcess& process) {
  constexpr double kHeavyShare = 0.1;
  constexpr std::size_t kFewestSteps = 16;
  const std::vector<double>& steps_ms = process.steps.steps_ms;
  return steps_ms.size() >= kFewestSteps && heaviest_share(steps_ms) > kHeavyShare &&
         !find_period(steps_ms);
}

class TurnTaking {
 public:
  TurnTaking(const Lineup& lineup, const TurnPlan& plan)
      : lineup_(lineup),
        plan_(plan),
        timed_(lineup.size()),
        peaks_(lineup.size()),
        turns_ms_(lineup.size()) {}

  void take_rounds(std::mt19937& random) {
    for (const Positions& round : random_rounds(lineup_.size(), plan_.rounds, random)) {
      if (is_overdue() || has_enough()) return;
      for (const std::size_t place : round)
        add(place,
            lineup_[place]->take_turn(plan_.block_of(place), rounds_ == 0 ? plan_.lead_in : 0));
      ++rounds_;
    }
  }

  [[nodiscard]] bool wants_more_rounds() const {
    constexpr int kMostPlans = 3;
    return plan_.times_steps && plan_.may_have_recurring_work &&
           rounds_ < kMostPlans * plan_.rounds && stepped_s_ < plan_.longest_s && !has_enough() &&
           std::ranges::any_of(timed_, has_lone_heavy_step);
  }

  std::vector<TimedProcess> finish() {
    for (std::size_t place = 0; place < timed_.size(); ++place) {
      TimedProcess& own = timed_[place];
      own.facts = lineup_[place]->facts();
      own.steps.growth_bytes_per_step = memory_growth(peaks_[place]);
      // Samples are compared round by round, which needs every round.
      std::erase_if(own.series,
                    [&](const Series& series) { return std::ssize(series.samples) != rounds_; });
      if (plan_.times_steps && !own.series.empty())
        own.series.insert(own.series.begin() + 1,
                          sustained_series(stretch_means(own.steps.steps_ms)));
    }
    return std::move(timed_);
  }

 private:
  [[nodiscard]] bool is_overdue() const {
    return plan_.longest_s && stepped_s_ > *plan_.longest_s &&
           rounds_ >= (plan_.lead_in > 0 ? 1 : kFewestRounds) &&
           std::ssize(timed_.front().steps.steps_ms) >= plan_.least_steps;
  }

  /// The end depends on how far the rounds scatter, so it hardly moves their estimate.
  [[nodiscard]] bool has_enough() const {
    constexpr double kShortestS = 0.15;
    constexpr double kSureAt = 0.001;
    if (!plan_.early_end || rounds_ < kFewestRounds || stepped_s_ < kShortestS) return false;
    std::vector<double> log_ratios;
    log_ratios.reserve(turns_ms_.front().size());
    for (std::size_t round = 0; round < turns_ms_.front().size(); ++round)
      log_ratios.push_back(std::log(turns_ms_.back()[round] / turns_ms_.front()[round]));
    const Estimate change = estimate_mean(log_ratios);
    const bool is_large = std::abs(change.center) - change.half_width(kSureAt) > kWorstSteadyLuck;
    const EarlyEnd& end = *plan_.early_end;
    return rounds_ * plan_.block >=
               (is_large && change.center > 0 ? end.steps_if_slowed : end.steps) &&
           (is_large || change.standard_error < end.error);
  }

  void add(std::size_t place, Turn turn) {
    ProcessSamples& steps = timed_[place].steps;
    const Stepped& reply = turn.reply;
    stepped_s_ +=
        turns_ms_[place].emplace_back(std::reduce(turn.steps_ms.begin(), turn.steps_ms.end())) /
        1e3;
    steps.steps_ms += turn.steps_ms;
    steps.batch_sizes += reply.batch_sizes;
    steps.usage += reply.usage;
    steps.compilation = reply.compilation;
    if (reply.peak_rss_bytes)
      peaks_[place].push_back({static_cast<int>(steps.steps_ms.size()), *reply.peak_rss_bytes});
    std::erase_if(turn.series, [](const Series& series) { return series.samples.empty(); });
    for (Series& series : turn.series) series.samples = {median(series.samples)};
    append_series(timed_[place].series, turn.series);
  }

  const Lineup& lineup_;
  const TurnPlan& plan_;
  std::vector<TimedProcess> timed_;
  std::vector<std::vector<PeakReading>> peaks_;
  std::vector<std::vector<double>> turns_ms_;
  int rounds_ = 0;
  double stepped_s_ = 0;
};

}  // namespace

std::vector<TimedProcess> take_turns(const Lineup& lineup, const TurnPlan& plan,
                                     std::mt19937& random) {
  TurnTaking turns(lineup, plan);
  turns.take_rounds(random);
  while (turns.wants_more_rounds()) turns.take_rounds(random);
  return turns.finish();
}

void profile_turns(const Lineup& lineup, const TurnPlan& plan, std::mt19937& random,
                   std::vector<std::vector<Profile>>& profiles) {
  profiles.resize(lineup.size());
  for (const Positions& round : random_rounds(lineup.size(), plan.rounds, random))
    for (const std::size_t place : round)
      profiles[place].push_back(lineup[place]->profile(plan.block));
}

}  // namespace userbench
