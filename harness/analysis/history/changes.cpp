#include "analysis/history/changes.hpp"

#include <boost/math/distributions/hypergeometric.hpp>
#include <cmath>

#include "analysis/compare/artifacts.hpp"
#include "analysis/compare/differences.hpp"
#include "analysis/compare/judge.hpp"
#include "analysis/compare/saved_causes.hpp"
#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// A move goes from one plateau to a later one, by their indexes.
struct Move {
  std::size_t from;
  std::size_t to;
};

/// Steps that are each too small to matter count together while they go the same way.
std::vector<Move> moves_past(const std::vector<Plateau>& plateaus, double limit) {
  const auto rise = [&](std::size_t from, std::size_t to) {
    return plateaus[to].level - plateaus[from].level;
  };
  const auto is_small = [&](std::size_t from) { return std::abs(rise(from, from + 1)) <= limit; };
  std::vector<Move> moves;
  for (std::size_t from = 0, to = 1; to < plateaus.size(); from = to++) {
    while (is_small(from) && to + 1 < plateaus.size() && is_small(to) &&
           rise(from, to) * rise(to, to + 1) > 0)
      ++to;
    if (std::abs(rise(from, to)) > limit) moves.push_back({from, to});
  }
  return moves;
}

/// Whether a later plateau is as good as the one before the regression, as far as can be told.
bool has_recovered(const std::vector<Plateau>& plateaus, const Move& move, double limit) {
  const Plateau& good = plateaus[move.from];
  const double regression = plateaus[move.to].level - good.level;
  return std::ranges::any_of(std::span(plateaus).subspan(move.to + 1), [&](const Plateau& later) {
    const auto error = [](const Plateau& plateau) {
      return plateau.noise / std::sqrt(static_cast<double>(plateau.size()));
    };
    const double remains = (later.level - good.level) * (regression > 0 ? 1 : -1);
    const double doubt = 3 * std::hypot(error(good), error(later));
    return remains <= std::max(limit, std::min(doubt, std::abs(regression) / 2));
  });
}

/// Where malloc's blocks fall depends on a process's random addresses, so its peak of memory lands
/// on one of a few exact levels. This says whether the runs may be in this order by chance, by
/// Fisher's test. Any run on the other plateau's level shows that there is such luck, and raises
/// the bar.
bool may_be_heap_luck(const MetricHistory& series, const Plateau& from, const Plateau& to) {
  constexpr double kWidestLuck = 0.25;
  constexpr double kAlphaIfApart = 2e-3;
  constexpr double kAlphaIfMixed = 1e-4;
  const double rise = to.level - from.level;
  if (series.info().quantity != quantity::kPeakMemory || std::abs(rise) > kWidestLuck) return false;
  const auto on_new_level = [&](const Plateau& plateau) {
    return static_cast<unsigned>(
        std::ranges::count_if(std::span(series.logs).subspan(plateau.begin, plateau.size()),
                              [&](double log) { return (log - from.level) / rise > 0.5; }));
  };
  const unsigned early = on_new_level(from);
  const unsigned late = on_new_level(to);
  const auto runs = static_cast<unsigned>(from.size() + to.size());
  const boost::math::hypergeometric by_chance(early + late, static_cast<unsigned>(to.size()), runs);
  const double chance = pdf(by_chance, late) + cdf(complement(by_chance, late));
  return chance > (early == 0 && late == to.size() ? kAlphaIfApart : kAlphaIfMixed);
}

std::span<const Reading> readings_on(const MetricHistory& series, const Plateau& plateau) {
  return std::span(series.readings).subspan(plateau.begin, plateau.size());
}

/// Policies hold these ids, so the way that they are made must never change.
std::string id_at(const Change& change, std::size_t position) {
  const SavedRun& run = *change.series->readings[position].run;
  const std::string when = run.time.empty() ? run.file.filename().string() : run.time;
  return stable_hash(
             fmt::format("{} {} {}", when, to_string(change.kind), change.series->identity()))
      .substr(0, 8);
}

/// Later runs can move a change a little, and its id with it, so the ids of the positions from
/// `first` up to `last` all count. One that has doubled since is no longer what was accepted.
const Policy::Acknowledgement* find_entry(
    Change& change, std::size_t first, std::size_t last,
    const std::map<std::string, Policy::Acknowledgement>& entries) {
  for (std::size_t position = first; position < last && !entries.empty(); ++position) {
    const auto found = entries.find(id_at(change, position));
    if (found == entries.end()) continue;
    const std::optional<double>& ratio = found->second.ratio;
    change.id = found->first;
    if (!ratio || std::abs(std::log(change.ratio())) <= 2 * std::abs(std::log(*ratio)))
      return &found->second;
  }
  return nullptr;
}

void find_acknowledgements(std::vector<Change>& changes, const Policy& policy) {
  constexpr std::size_t kSlack = 10;
  for (std::size_t index = 0; index < changes.size(); ++index) {
    Change& change = changes[index];
    std::size_t first = change.begin - std::min(change.begin, kSlack);
    std::size_t last = std::min(change.series->readings.size(), change.end + kSlack + 1);
    if (index > 0) first = std::max(first, (changes[index - 1].end + change.begin + 1) / 2);
    if (index + 1 < changes.size())
      last = std::min(last, (change.end + changes[index + 1].begin + 1) / 2);
    if (const auto* entry = find_entry(change, first, last, policy.measured))
      change.confirmation = {entry->outcome, entry->reason};
    if (const auto* entry = find_entry(change, first, last, policy.acknowledged))
      change.reason = entry->reason;
  }
}

template <class Readings>
std::vector<Reading> first_profiled(const Readings& readings) {
  constexpr std::size_t kMostProfiles = 3;
  std::vector<Reading> profiled;
  for (const Reading& reading : readings) {
    if (reading.owner->profile) profiled.push_back(reading);
    if (profiled.size() == kMostProfiles) break;
  }
  return profiled;
}

void explain(Change& change, const Plateau& from, const Plateau& to) {
  const Reading& old = change.last_before();
  const Reading& now = change.first_settled();
  change.differences = environment_differences(environment_of(old), environment_of(now));
  if (old.owner->has_workload_like(*now.owner) && old.owner->workload != now.owner->workload)
    change.differences.push_back({"workload", old.owner->workload, now.owner->workload});

  if (change.series->info().quantity != quantity::kLatency) return;
  change.profiled_before = first_profiled(readings_on(*change.series, from) | std::views::reverse);
  change.profiled_after = first_profiled(readings_on(*change.series, to));
}

}  // namespace

std::string Change::command() const {
  if (const std::string& own = first_settled().owner->command; !own.empty()) return own;
  return fmt::format("userbench compare {} {}", shell_quote(last_before().run->file.string()),
                     shell_quote(first_settled().run->file.string()));
}

double threshold_of(const MetricHistory& series, const Policy& policy) {
  return policy.threshold_for({.metric = series.key(), .info = series.info()})
      .value_or(default_threshold(Basis::kHistory));
}

std::vector<Change> find_changes(const MetricHistory& series, const Policy& policy) {
  const ComparisonRow subject{.metric = series.key(), .info = series.info()};
  const double limit = std::log1p(threshold_of(series, policy));
  std::vector<Change> changes;
  for (const Move& move : moves_past(series.plateaus, limit)) {
    const Plateau& from = series.plateaus[move.from];
    const Plateau& to = series.plateaus[move.to];
    if (may_be_heap_luck(series, from, to) ||
        artifact_between(readings_on(series, from), readings_on(series, to), std::expm1(limit)))
      continue;
    const bool is_worse = (to.level > from.level) == (series.info().better == Better::kLower);
    Change change{.series = &series,
                  .kind = is_worse ? Verdict::kRegressed : Verdict::kImproved,
                  .begin = from.end,
                  .end = to.begin,
                  .before = std::exp(from.level),
                  .after = std::exp(to.level),
                  .recovered = is_worse && has_recovered(series.plateaus, move, limit),
                  .report_only = policy.is_report_only(subject) || policy.is_removed(subject)};
    change.id = id_at(change, change.begin);
    explain(change, from, to);
    changes.push_back(std::move(change));
  }
  find_acknowledgements(changes, policy);
  return changes;
}

void add_causes(std::vector<Change>& changes) {
  fill_in_causes(mapped(changes, [](Change& change) {
    return SavedChange{change.profiled_before, change.profiled_after, change.after - change.before,
                       &change.causes};
  }));
}

}  // namespace userbench
