#include "analysis/history/health.hpp"

#include "analysis/history/metric_history.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/time/utc.hpp"

namespace userbench {
namespace {

/// Shards that began this close together belong to the same night.
constexpr std::time_t kNightSeconds = 12 * 3600;
/// A daily job's last run is at most this far behind any other's.
constexpr std::time_t kCurrentSeconds = 23 * 3600;
/// A case that has gone is missed for about this many runs.
constexpr std::size_t kRunsRemembered = 7;

/// One run, or the shards of one that were never merged, newest first.
using Parts = std::vector<const SavedRun*>;

std::time_t seconds_of(const SavedRun& run) { return parse_compact_utc(run.time).value_or(0); }

bool belongs_to(const SavedRun& run, const Parts& parts) {
  const Result& own = run.result;
  const Result& other = parts.front()->result;
  if (!own.shard || !other.shard) return own.run_id == other.run_id;
  return own.shard->count == other.shard->count && own.shard->plan == other.shard->plan &&
         seconds_of(*parts.front()) - seconds_of(run) <= kNightSeconds &&
         std::ranges::none_of(parts, [&](const SavedRun* part) {
           return part->result.shard && part->result.shard->index == own.shard->index;
         });
}

/// Shards land on any machine, so they count for none.
std::string machine_of(const SavedRun& run) {
  const bool is_shared_out = run.result.shard || !run.result.merged_from.empty();
  return is_shared_out ? "" : field<std::string>(run.result.environment, "machine").value_or("");
}

/// Returns each track's last few runs, newest first.
std::map<Track, std::vector<Parts>> recent_runs(const std::vector<SavedRun>& runs) {
  std::map<Track, std::vector<Parts>> recent;
  for (const SavedRun& run : runs | std::views::reverse) {
    Track track(run.result, run.result.environment);
    track.machine = machine_of(run);
    std::vector<Parts>& known = recent[track];
    if (!known.empty() && belongs_to(run, known.back())) {
      known.back().push_back(&run);
    } else if (known.size() <= kRunsRemembered) {
      known.push_back({&run});
    }
  }
  return recent;
}

auto cases_of(const Parts& parts) {
  std::vector<std::pair<const SavedRun*, const CaseResult*>> cases;
  for (const SavedRun* part : parts)
    for (const CaseResult& entry : part->result.cases) cases.emplace_back(part, &entry);
  return cases;
}

void add_unfinished(std::vector<Gap>& gaps, const Parts& latest) {
  for (const auto& [run, entry] : cases_of(latest)) {
    if (entry->status == Status::kOk || entry->status == Status::kUnsupported) continue;
    gaps.push_back({std::string(to_string(entry->status)), entry->id,
                    entry->error.empty() ? "it never ran" : join(split(entry->error, '\n'), " "),
                    run});
  }
}

/// A history leaves out zeros, so a search that found no capacity would go unseen.
void add_lost_capacity(std::vector<Gap>& gaps, const Parts& latest) {
  for (const auto& [run, entry] : cases_of(latest)) {
    const auto is_lost = [](const Metric& metric) {
      return metric.info.quantity == quantity::kCapacity && metric.value == Scalar(0.0);
    };
    if (entry->status == Status::kOk && std::ranges::any_of(entry->metrics, is_lost))
      gaps.push_back({"failed", entry->id, "its capacity is 0, as no rate met its target", run});
  }
}

void add_breaches(std::vector<Gap>& gaps, const Parts& latest, const Policy& policy) {
  for (const auto& [run, entry] : cases_of(latest)) {
    for (const Metric& metric : entry->metrics) {
      const double* value = std::get_if<double>(&metric.value);
      const std::optional<std::string> breach =
          value == nullptr ? std::nullopt : policy.breach(metric.key, *value, metric.info.unit);
      if (!breach) continue;
      gaps.push_back({kPastLimit, entry->id,
                      fmt::format("{} is {}, {}", metric.key,
                                  format_quantity(*value, metric.info.unit), *breach),
                      run, !policy.is_exempt({.metric = metric.key, .info = metric.info})});
    }
  }
}

/// A case has vanished if the run before had it, or two of the last few did. So a case from one
/// extra run is soon forgotten.
void add_vanished(std::vector<Gap>& gaps, const std::vector<Parts>& recent) {
  std::set<std::string> ids;
  std::set<Settings> identities;
  for (const auto& [run, entry] : cases_of(recent.front())) {
    if (entry->status == Status::kUnsupported) continue;
    ids.insert(entry->id);
    identities.insert(identity_of(*entry));
  }
  std::map<std::string, std::pair<int, const SavedRun*>> sightings;
  for (std::size_t age = 1; age < recent.size(); ++age) {
    for (const auto& [run, entry] : cases_of(recent[age])) {
      if (entry->status != Status::kOk || ids.contains(entry->id) ||
          identities.contains(identity_of(*entry)))
        continue;
      sightings.try_emplace(entry->id, 0, run).first->second.first += age == 1 ? 2 : 1;
    }
  }
  for (const auto& [id, seen] : sightings) {
    if (seen.first < 2) continue;
    gaps.push_back({"vanished", id,
                    fmt::format("last measured in {}; 'removed' in the policy accepts that",
                                seen.second->file.filename().string()),
                    recent.front().front()});
  }
}

void add_missing_shards(std::vector<Gap>& gaps, const Parts& latest) {
  const std::optional<Shard>& shard = latest.front()->result.shard;
  if (!shard || std::ssize(latest) >= shard->count) return;
  gaps.push_back({"pending", "",
                  fmt::format("only {} of its {} shards are here", latest.size(), shard->count),
                  latest.front()});
}

void add_nothing_ran(std::vector<Gap>& gaps, const Parts& latest) {
  const auto cases = cases_of(latest);
  const auto is_unsupported = [](const auto& pair) {
    return pair.second->status == Status::kUnsupported;
  };
  if (!cases.empty() && std::ranges::all_of(cases, is_unsupported))
    gaps.push_back({"failed", "", "no case could run", latest.front()});
}

std::string format_age(double seconds) {
  const double hours = seconds / 3600;
  if (hours > 48) return fmt::format("{:.1f} days", hours / 24);
  return hours >= 1 ? fmt::format("{:.1f} hours", hours)
                    : fmt::format("{:.1f} minutes", seconds / 60);
}

void add_stale(std::vector<Gap>& gaps, const SavedRun& newest, double max_age_s) {
  const double age = std::difftime(std::time(nullptr), seconds_of(newest));
  if (age < -kNightSeconds)
    gaps.push_back({"stale", "", "it is dated in the future; check that machine's clock", &newest});
  if (age <= max_age_s) return;
  gaps.push_back({"stale", "",
                  time_of(newest) ? fmt::format("it is {} old, and --max-age allows {}",
                                                format_age(age), format_age(max_age_s))
                                  : "it has no time, so --max-age cannot be met",
                  &newest});
}

/// Without --max-age nothing says how often a machine should run, so its silence is only shown.
void add_silent_machines(std::vector<Gap>& gaps, const std::vector<SavedRun>& runs,
                         const Policy& policy, std::optional<double> max_age_s) {
  constexpr double kLongSilenceSeconds = 48 * 3600;
  std::set<std::string> seen;
  for (const SavedRun& run : runs | std::views::reverse) {
    const std::string machine = machine_of(run);
    // A shard is owed by no machine in particular, but shows that its own is alive.
    if (machine.empty()) {
      for (const CaseResult& entry : run.result.cases)
        seen.insert(field<std::string>(run.result.environment_of(entry), "machine").value_or(""));
    }
    if (machine.empty() || !seen.insert(machine).second || &run == &runs.back() ||
        policy.is_removed({.metric = machine, .info = {.case_id = machine}}))
      continue;
    const double silence =
        std::difftime(max_age_s ? std::time(nullptr) : seconds_of(runs.back()), seconds_of(run));
    if (silence <= max_age_s.value_or(kLongSilenceSeconds) || !time_of(run)) continue;
    gaps.push_back(
        {"stale", "",
         fmt::format("the machine '{}' has been silent for {}; if it is retired, name it "
                     "under 'removed' in the policy",
                     machine, format_age(silence)),
         &run, max_age_s.has_value()});
  }
}

}  // namespace

std::vector<Gap> find_gaps(const std::vector<SavedRun>& runs, const Policy& policy,
                           std::optional<double> max_age_s) {
  std::vector<Gap> gaps;
  if (max_age_s) add_stale(gaps, runs.back(), *max_age_s);
  add_silent_machines(gaps, runs, policy, max_age_s);
  for (const auto& [track, recent] : recent_runs(runs)) {
    const Parts& latest = recent.front();
    if (seconds_of(runs.back()) - seconds_of(*latest.front()) > kCurrentSeconds) continue;
    add_missing_shards(gaps, latest);
    add_nothing_ran(gaps, latest);
    add_unfinished(gaps, latest);
    add_lost_capacity(gaps, latest);
    add_breaches(gaps, latest, policy);
    add_vanished(gaps, recent);
  }
  const auto subject_of = [](const Gap& gap) {
    return ComparisonRow{.metric = gap.case_id, .info = {.case_id = gap.case_id}};
  };
  std::erase_if(gaps, [&](const Gap& gap) {
    return gap.kind == "vanished" && policy.is_removed(subject_of(gap));
  });
  for (Gap& gap : gaps)
    if (!gap.case_id.empty() && policy.is_exempt(subject_of(gap))) gap.counts = false;
  return gaps;
}

}  // namespace userbench
