#include "analysis/history/history.hpp"

#include "analysis/history/repeats.hpp"
#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/time/utc.hpp"

namespace userbench {

History::History(SavedTree tree, const Selection& selection)
    : runs(std::move(tree.runs)), skipped(std::move(tree.skipped)), comparisons(tree.comparisons) {
  if (runs.empty()) throw InputError("{}: no results below this folder", tree.path.string());
  const auto has_cases = [](const SavedRun& run) { return !run.result.cases.empty(); };
  const bool had_cases = std::ranges::any_of(runs, has_cases);
  std::set<std::string> tracks;
  for (const SavedRun& run : runs)
    tracks.insert(Track(run.result, run.result.environment).describe());

  selection.narrow(runs);
  if (runs.empty() || (had_cases && std::ranges::none_of(runs, has_cases))) {
    throw InputError("{}: the filters match no result; it holds {}", tree.path.string(),
                     join({tracks.begin(), tracks.end()}, "; "));
  }
  series = metric_histories(runs);
}

void History::judge(const Policy& policy, std::optional<double> max_age_s) {
  changes.clear();
  for (const MetricHistory& metric : series) {
    if (!metric.restates) changes += find_changes(metric, policy);
  }
  drop_repeats(changes, policy);
  add_causes(changes);
  std::ranges::stable_sort(changes, {},
                           [](const Change& change) { return change.first_after().run; });
  gaps.clear();
  uncounted_gaps.clear();
  for (const Gap& gap : find_gaps(runs, policy, max_age_s))
    (gap.counts ? gaps : uncounted_gaps).push_back(gap);
  for (const fs::path& file : skipped) {
    if (time_in(file.stem()) <= runs.back().time) continue;
    gaps.push_back(
        {"damaged", "",
         fmt::format("the later run {} cannot be read; repair or remove it", file.string()),
         &runs.back()});
  }
}

int History::exit_status() const {
  if (std::ranges::any_of(gaps, [](const Gap& gap) { return gap.kind != kPastLimit; }))
    return kExitCaseFailed;
  return !gaps.empty() || std::ranges::any_of(changes, &Change::is_alert) ? kExitRegressed
                                                                          : kExitOk;
}

}  // namespace userbench
