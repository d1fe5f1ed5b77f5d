#include "present/dashboard/page_data.hpp"

#include <cmath>

#include "analysis/compare/differences.hpp"
#include "analysis/history/score.hpp"
#include "analysis/history/suspects.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "present/comparison/text.hpp"
#include "present/comparison/wording.hpp"
#include "present/dashboard/cells.hpp"
#include "present/history/document.hpp"
#include "present/history/text.hpp"
#include "present/race/wording.hpp"

namespace userbench {
namespace {

/// Gives each distinct value its place in a list, since most runs share theirs.
template <class Value>
class Numbering {
 public:
  std::size_t of(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

 private:
  std::map<Value, std::size_t> numbers_;
  std::vector<Value> values_;
};

/// The page draws the cells and sentences that the terminal prints.
Json race_json(const Race& race, const TableView& view) {
  Json bars = Json::array();
  Json unranked = Json::array();
  for (const RaceEntry& entry : race.entries) {
    if (!entry.rank) unranked.push_back({{"id", entry.id}, {"name", entry.name}});
    if (entry.rank)
      bars.push_back({{"id", entry.id},
                      {"share", bar_share(race, entry)},
                      {"accurate", entry.accurate},
                      {"wins", entry.id == race.winner}});
  }
  const RaceEntry* winner = find_item(race.entries, race.winner, &RaceEntry::id);
  return {{"ranking", ranking_grid(race)},
          {"bars", bars},
          {"unranked", unranked},
          {"layers", layer_grid(race, view)},
          {"verdict", verdict_sentences(race)},
          {"command", winner == nullptr ? "" : winner->command},
          {"remarks", remark_sentences(race)}};
}

std::string describe_cause(const Cause& cause) {
  return cause.module.value_or("").empty() ? cause.name
                                           : fmt::format("{} in {}", cause.name, *cause.module);
}

class PageData {
 public:
  explicit PageData(const History& history) : history_(history) {}

  Json build() {
    Json::array_t runs;
    Json::array_t series;
    Json::array_t changes;
    Json::array_t problems;
    Json::array_t tracks;
    Json::array_t suspects;
    for (const SavedRun& run : history_.runs) runs.push_back(run_json(run));
    std::map<Track, std::vector<const MetricHistory*>> by_track;
    for (const MetricHistory& metric : history_.series) {
      if (const std::optional<double> ratio = suspected_ratio(metric))
        suspects.push_back({{"series", series.size()}, {"ratio", *ratio}});
      series.push_back(series_json(metric));
      by_track[metric.track].push_back(&metric);
    }
    for (const Change& change : history_.changes) changes.push_back(placed_change_json(change));
    for (const std::vector<Gap>* gaps : {&history_.gaps, &history_.uncounted_gaps}) {
      for (const Gap& gap : *gaps)
        problems.emplace_back(gap_json(gap))
            .update({{"run", index_of(gap.run)}, {"counts", gap.counts}});
    }
    for (const Track& track : tracks_.values())
      tracks.push_back(track_json(track, by_track[track]));
    Json json{{"tracks", std::move(tracks)},
              {"environments", environments_.values()},
              {"skipped", history_.skipped.size()},
              {"comparisons", history_.comparisons},
              {"doubt", describe_doubt(history_)}};
    json["suspects"] = std::move(suspects);
    json["problems"] = std::move(problems);
    json["changes"] = std::move(changes);
    json["runs"] = std::move(runs);
    json["series"] = std::move(series);
    return json;
  }

 private:
  [[nodiscard]] std::ptrdiff_t index_of(const SavedRun* run) const {
    return run - history_.runs.data();
  }

  std::size_t number_environment(Fields environment) {
    std::erase_if(environment, [](const auto& entry) { return is_incidental(entry.first); });
    return environments_.of(environment);
  }

  Json run_json(const SavedRun& run) {
    const Result& result = run.result;
    Json own_environments = Json::array();
    int failures = 0;
    for (const CaseResult& entry : result.cases) {
      failures += entry.status == Status::kOk || entry.status == Status::kUnsupported ? 0 : 1;
      if (!entry.environment.empty())
        own_environments.push_back(Json::array({entry.id, number_environment(entry.environment)}));
    }
    return {{"key", run_key(run)},
            {"file", run.file.filename()},
            {"path", shell_quote(run.file.string())},
            {"time", time_of(run)},
            {"commit", commit_in(result.environment)},
            {"tags", result.tags},
            {"track", tracks_.of({result, result.environment})},
            {"environment", number_environment(result.environment)},
            {"case_environments", std::move(own_environments)},
            {"cases", result.cases.size()},
            {"failures", failures},
            {"race", result.race ? race_json(*result.race, result.view) : Json()}};
  }

  Json series_json(const MetricHistory& series) {
    Json::array_t runs;
    Json::array_t values;
    Json case_ids = Json::array();
    const std::string* case_id = nullptr;
    for (const Reading& reading : series.readings) {
      if (case_id == nullptr || *case_id != reading.owner->id)
        case_ids.push_back(Json::array({runs.size(), reading.owner->id}));
      case_id = &reading.owner->id;
      runs.emplace_back(index_of(reading.run));
      values.emplace_back(rounded_for_chart(*reading.number()));
    }
    Json plateaus = Json::array();
    for (const Plateau& plateau : series.plateaus) {
      plateaus.push_back({{"begin", plateau.begin},
                          {"end", plateau.end},
                          {"level", std::exp(plateau.level)},
                          {"noise", plateau.noise}});
    }
    Json json{{"id", stable_hash(series.identity()).substr(0, 8)},
              {"key", series.key()},
              {"unit", series.info().unit},
              {"better", to_string(series.info().better)},
              {"settings", series.readings.back().owner->settings},
              {"track", tracks_.of(series.track)},
              {"restates", series.restates},
              {"case_ids", std::move(case_ids)},
              {"plateaus", std::move(plateaus)}};
    json["runs"] = std::move(runs);
    json["values"] = std::move(values);
    return json;
  }

  [[nodiscard]] Json placed_change_json(const Change& change) const {
    Json json = change_json(change);
    json["series"] = change.series - history_.series.data();
    json["begin"] = change.begin;
    json["end"] = change.end;
    json["differences"] = mapped(change.differences, describe_difference);
    json["causes"] = cells_json(causes_table(change.causes));
    // The last cause is the remainder.
    json["leader"] = change.causes.size() > 1 ? describe_cause(change.causes.front()) : "";
    return json;
  }

  [[nodiscard]] Json track_json(const Track& track,
                                const std::vector<const MetricHistory*>& series) const {
    Json runs = Json::array();
    Json values = Json::array();
    for (const auto& [run, score] : score_of(series)) {
      runs.push_back(index_of(run));
      values.push_back(rounded_for_chart(score));
    }
    return {{"name", track.describe()}, {"runs", std::move(runs)}, {"values", std::move(values)}};
  }

  const History& history_;
  Numbering<Track> tracks_;
  Numbering<Fields> environments_;
};

}  // namespace

Json page_data(const History& history, const std::string& policy_flags) {
  Json json = PageData(history).build();
  json["policy_flags"] = policy_flags;
  return json;
}

std::string run_key(const SavedRun& run) {
  return stable_hash(run.result.run_id + run.time + run.file.filename().string());
}

}  // namespace userbench
