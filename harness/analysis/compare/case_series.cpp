#include "analysis/compare/case_series.hpp"

#include "analysis/statistics/cycles.hpp"
#include "base/sequences.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

void add_reading(CaseSeries& series, const Reading& reading) {
  const auto same =
      std::ranges::find(series.metrics, reading.metric->info.quantity,
                        [](const MetricSeries& known) { return known.latest().info.quantity; });
  (same == series.metrics.end() ? series.metrics.emplace_back() : *same)
      .readings.push_back(reading);
}

/// Gives each match that lacks a control the newest unused one with the same key.
template <class KeyOf>
void match_by(std::vector<CaseMatch>& matches, std::vector<const CaseSeries*>& unused,
              const KeyOf& key_of) {
  std::map<std::invoke_result_t<KeyOf, CaseResult>, std::vector<const CaseSeries**>> by_key;
  for (const CaseSeries*& series : unused) by_key[key_of(series->latest())].push_back(&series);
  for (CaseMatch& match : matches) {
    if (match.control != nullptr) continue;
    std::vector<const CaseSeries**>& alike = by_key[key_of(match.treatment->latest())];
    if (alike.empty()) continue;
    match.control = std::exchange(*alike.back(), nullptr);
    alike.pop_back();
  }
  std::erase(unused, nullptr);
}

}  // namespace

std::optional<double> Reading::number() const {
  const double* value = std::get_if<double>(&metric->value);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

std::vector<double> Reading::steps() const {
  if (metric->samples) return *metric->samples;
  const std::string& measured = metric->info.quantity;
  if (!is_speed(measured)) {
    const std::vector<Series> all = own_series(*owner);
    const auto own = std::ranges::find(all, measured, &Series::quantity);
    return own == all.end() ? std::vector<double>{} : own->samples;
  }
  std::vector<double> steps = owner->steps_ms();
  // A figure that rests on the mean step varies as the means of stretches do.
  if (measured != quantity::kLatency && !metric->is_former && steps.size() > 1)
    steps = stretch_means(steps);
  if (measured == quantity::kThroughput) {
    for (double& step : steps) step = 1 / step;  // only ratios are taken
  }
  return steps;
}

const MetricSeries* CaseSeries::find(const std::string& quantity) const {
  for (const MetricSeries& series : metrics)
    if (series.latest().info.quantity == quantity) return &series;
  return nullptr;
}

Settings identity_of(const CaseResult& entry) {
  Settings identity = entry.settings;
  if (identity.model.empty()) identity.others["id"] = entry.id;
  return identity;
}

std::vector<CaseSeries> series_by_case(const std::vector<SavedRun>& runs) {
  std::vector<CaseSeries> all;
  std::map<Settings, std::size_t> positions;
  for (const SavedRun& run : runs) {
    const auto run_index = static_cast<std::size_t>(&run - runs.data());
    const auto series_of = [&](Settings identity) -> CaseSeries& {
      const auto [position, is_new] = positions.try_emplace(std::move(identity), all.size());
      if (is_new) all.push_back({.producer = run.result.producer});
      return all[position->second];
    };
    for (const CaseResult& entry : run.result.cases) {
      CaseSeries* series = &series_of(identity_of(entry));
      // Two cases of one run are never two runs of one case.
      if (!series->runs.empty() && series->last_run == run_index) {
        Settings identity = identity_of(entry);
        identity.others["id"] = entry.id;
        series = &series_of(std::move(identity));
      }
      series->runs.push_back(&entry);
      series->last_run = run_index;
      for (const Metric& metric : entry.metrics) {
        const bool only_lists_steps = metric.samples && !metric.samples->empty() &&
                                      std::holds_alternative<std::monostate>(metric.value);
        if (!only_lists_steps && entry.status == Status::kOk)
          add_reading(*series, {&run, &entry, &metric});
      }
    }
  }
  return all;
}

std::vector<CaseMatch> match_cases(const std::vector<CaseSeries>& control,
                                   const std::vector<CaseSeries>& treatment) {
  auto matches = mapped(treatment, [](const CaseSeries& own) { return CaseMatch{nullptr, &own}; });
  std::vector<const CaseSeries*> unused =
      mapped(control, [&](const CaseSeries& series) { return &series; });

  match_by(matches, unused,
           [](const CaseResult& entry) { return std::pair(identity_of(entry), entry.id); });
  match_by(matches, unused, identity_of);
  match_by(matches, unused, [](const CaseResult& entry) { return entry.id; });
  // Runs of a matched case under other settings are not a case that has gone.
  std::set<std::string_view> matched;
  for (const CaseMatch& match : matches)
    if (match.control != nullptr) matched.insert(match.control->latest().id);
  for (const CaseSeries* series : unused)
    if (!matched.contains(series->latest().id)) matches.push_back({series, nullptr});
  return matches;
}

}  // namespace userbench
