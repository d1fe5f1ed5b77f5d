#include "studies/experiment/cause_search.hpp"

#include "analysis/compare/causes.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

/// Profiles are spread over several samples, since the luck of one could outweigh a small cause.
constexpr int kMostProfiledRounds = 8;
/// They delay the verdict, so a sample has several timed rounds to each that is profiled.
constexpr int kTimedToProfiledRounds = 3;
constexpr int kFewestProfiledRounds = 3;
constexpr std::size_t kEnoughProfiledRounds = 40;
/// Recording a short step can cost many times what the step does.
constexpr int kMostStepsInProfiledTurn = 8;

}  // namespace

bool CauseSearch::wants_profiles() const {
  return is_on_ && (profiles_.empty() || profiles_.front().size() < kEnoughProfiledRounds);
}

/// The timed turns stand without their explanation, so a failure here only ends the profiling.
bool CauseSearch::attempt(const std::function<void()>& work) {
  const Outcome outcome = outcome_of(work);
  if (outcome.status == Status::kOk) return true;
  is_on_ = false;
  profiles_.clear();
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  if (outcome.status != Status::kUnsupported) failure_ = outcome.error;
  return false;
}

void CauseSearch::profile(const Lineup& lineup, const TurnPlan& timed, std::mt19937& random) {
  const int rounds =
      std::clamp(timed.rounds / kTimedToProfiledRounds, kFewestProfiledRounds, kMostProfiledRounds);
  // Each recorded step of a loader has a lead-in of its own, so its long turns become single steps.
  const TurnPlan plan = timed.lead_in > 0
                            ? TurnPlan{.rounds = kFewestProfiledRounds}
                            : TurnPlan{.block = std::min(timed.block, kMostStepsInProfiledTurn),
                                       .rounds = std::min(timed.rounds, rounds)};
  attempt([&] { profile_turns(lineup, plan, random, profiles_); });
}

void CauseSearch::add_allocations(const Lineup& lineup, std::vector<TimedProcess>& timed) {
  std::vector<std::optional<std::int64_t>> bytes;
  if (!attempt([&] { bytes = mapped(lineup, &Contender::allocated_bytes); })) return;
  if (has_item(bytes, std::optional<std::int64_t>())) return;
  for (std::size_t place = 0; place < lineup.size(); ++place) {
    if (!has_item(timed[place].series, quantity::kAllocated, &Series::name))
      timed[place].series.push_back(allocated_series(bytes[place].value_or(0)));
  }
}

std::vector<Cause> CauseSearch::causes(double change_ms, Blocks blocks) const {
  if (profiles_.empty()) return {};
  return find_causes_of_turns(profiles_.front(), profiles_.back(), change_ms, blocks);
}

}  // namespace userbench
