#include "present/dashboard/pairs.hpp"

#include "base/errors.hpp"
#include "present/comparison/text.hpp"
#include "present/comparison/wording.hpp"
#include "present/dashboard/cells.hpp"

namespace userbench {
namespace {

/// All pairs of a track's newest runs are compared, until that has taken so many cases.
constexpr std::size_t kComparedCases = 6000;

void pair_up_track(RunPairs& pairs, const History& history, const std::vector<std::size_t>& runs,
                   std::size_t allowance) {
  for (std::size_t place = 1; place < runs.size(); ++place)
    pairs[runs[place]].insert(runs[place - 1]);
  for (std::size_t place = runs.size(); place-- > 0;) {
    const std::size_t cases =
        std::max<std::size_t>(1, history.runs[runs[place]].result.cases.size());
    const std::size_t cost = (runs.size() - 1 - place) * cases;
    if (cost > allowance) return;
    allowance -= cost;
    for (std::size_t later = place + 1; later < runs.size(); ++later)
      pairs[runs[later]].insert(runs[place]);
  }
}

/// Returns a number that is larger for a worse row, whichever way its metric is better.
double badness_of(const ComparisonRow& row) {
  constexpr double kWorseThanAnyRatio = 1e3;
  if (!row.ratio) return row.verdict >= Verdict::kMissing ? kWorseThanAnyRatio : 0;
  return rounded_for_chart(row.info.better == Better::kLower ? *row.ratio : 1 / *row.ratio);
}

}  // namespace

RunPairs choose_pairs(const History& history, std::size_t first) {
  RunPairs pairs;
  const auto index_of = [&](const Reading& reading) {
    return static_cast<std::size_t>(reading.run - history.runs.data());
  };
  for (const Change& change : history.changes)
    pairs[index_of(change.first_settled())].insert(index_of(change.last_before()));
  std::map<Track, std::vector<std::size_t>> tracks;
  for (std::size_t index = first; index < history.runs.size(); ++index) {
    const Result& result = history.runs[index].result;
    tracks[{result, result.environment}].push_back(index);
  }
  for (const auto& [track, runs] : tracks)
    pair_up_track(pairs, history, runs, kComparedCases / tracks.size());
  return pairs;
}

Json pair_json(const SavedSide& earlier, const SavedSide& later, const Policy& policy,
               const std::set<std::string>& shown) try {
  Comparison comparison = compare_saved(earlier, later, std::nullopt, policy);
  std::erase_if(comparison.rows, [&](const ComparisonRow& row) {
    return !shown.contains(row.ratio ? row.metric : row.info.case_id);
  });
  Json rows = Json::array();
  for (const ComparisonRow& row : comparison.rows) {
    Json& json = rows.emplace_back(Json{{"cells", row_cells(row)}, {"badness", badness_of(row)}});
    if (!row.note.empty()) json["note"] = row.note;
    if (!row.causes.empty()) json["causes"] = cells_json(causes_table(row.causes));
  }
  return {{"totals", describe_totals(comparison)},
          {"differences", mapped(comparison.differences, describe_difference)},
          {"notes", comparison.notes},
          {"rows", std::move(rows)}};
} catch (const InputError&) {
  return {{"totals", "The two runs have no measured metric in common."},
          {"differences", Json::array()},
          {"notes", Json::array()},
          {"rows", Json::array()}};
}

}  // namespace userbench
