#include "analysis/compare/case_series.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace userbench {
namespace {

void add_reading(CaseSeries& series, const Reading& reading) {
  const auto same =
      std::ranges::find(series.metrics, reading.metric->info->quantity,
                        [](const MetricSeries& known) { return known.latest().info->quantity; });
  (same == series.metrics.end() ? series.metrics.emplace_back() : *same)
      .readings.push_back(reading);
}

/// Gives each match that lacks a control the newest unused one with the same key.
template <class Key>
void match_by(std::vector<CaseMatch>& matches, std::vector<const CaseSeries*>& unused,
              const Key& key_of) {
  for (CaseMatch& match : matches) {
    if (match.control != nullptr) continue;
    const auto wanted = key_of(match.treatment->latest());
    const auto found =
        std::ranges::find(unused.rbegin(), unused.rend(), wanted,
                          [&](const CaseSeries* series) { return key_of(series->latest()); });
    if (found == unused.rend()) continue;
    match.control = *found;
    unused.erase(std::next(found).base());
  }
}

}  // namespace

std::optional<double> Reading::number() const {
  const double* value = std::get_if<double>(&metric->value);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

std::vector<double> Reading::steps() const {
  if (metric->series) return *metric->series;
  std::vector<double> steps = owner->steps_ms();
  if (metric->info->quantity == "throughput") {
    for (double& step : steps) step = 1 / step;  // only ratios are taken
  } else if (metric->info->quantity != "latency") {
    steps.clear();
  }
  return steps;
}

const MetricSeries* CaseSeries::find(const std::string& quantity) const {
  for (const MetricSeries& series : metrics) {
    if (series.latest().info->quantity == quantity) return &series;
  }
  return nullptr;
}

Fields identity_of(const CaseResult& entry) {
  Fields identity = entry.settings;
  if (!identity.contains("model")) identity["id"] = entry.id;
  return identity;
}

std::vector<CaseSeries> series_by_case(const std::vector<SavedRun>& runs) {
  std::vector<CaseSeries> all;
  std::map<Fields, std::size_t> positions;
  for (const SavedRun& run : runs) {
    std::map<std::string_view, std::size_t> by_id;
    std::set<Fields> in_this_run;
    for (const CaseResult& entry : run.result.cases) {
      Fields identity = identity_of(entry);
      // Two cases of one run are never two runs of one case.
      if (!in_this_run.insert(identity).second) identity["id"] = entry.id;
      const auto [position, is_new] = positions.emplace(identity, all.size());
      if (is_new) all.push_back({.producer = run.result.producer});
      all[position->second].runs.push_back(&entry);
      all[position->second].last_run = static_cast<std::size_t>(&run - runs.data());
      by_id[entry.id] = position->second;
    }
    for (const Metric& metric : run.result.metrics) {
      const bool only_lists_steps = metric.series && !metric.series->empty() &&
                                    std::holds_alternative<std::monostate>(metric.value);
      CaseSeries& series = all[by_id.at(metric.info->case_id)];
      if (!only_lists_steps && series.latest().status == Status::kOk)
        add_reading(series, {&run, &series.latest(), &metric});
    }
  }
  return all;
}

std::vector<CaseMatch> match_cases(const std::vector<CaseSeries>& control,
                                   const std::vector<CaseSeries>& treatment) {
  std::vector<CaseMatch> matches;
  matches.reserve(treatment.size());
  for (const CaseSeries& series : treatment) matches.push_back({nullptr, &series});
  std::vector<const CaseSeries*> unused;
  unused.reserve(control.size());
  for (const CaseSeries& series : control) unused.push_back(&series);

  match_by(matches, unused,
           [](const CaseResult& entry) { return std::pair(identity_of(entry), entry.id); });
  match_by(matches, unused, identity_of);
  match_by(matches, unused, [](const CaseResult& entry) { return entry.id; });
  for (const CaseSeries* series : unused) {
    // Runs of a matched case under other settings are not a case that has gone.
    const bool superseded = std::ranges::any_of(matches, [&](const CaseMatch& match) {
      return match.control != nullptr && match.control->latest().id == series->latest().id;
    });
    if (!superseded) matches.push_back({series, nullptr});
  }
  return matches;
}

}  // namespace userbench
