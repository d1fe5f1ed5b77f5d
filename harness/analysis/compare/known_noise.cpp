#include "analysis/compare/known_noise.hpp"

namespace userbench {
namespace {

bool tells_nothing_about(const SavedRun& old, const SavedRun& current) {
  const auto machine = [](const SavedRun& run) {
    return field<std::string>(run.result.environment, "machine");
  };
  return (!old.result.run_id.empty() && old.result.run_id == current.result.run_id) ||
         (machine(old) && machine(current) && machine(old) != machine(current));
}

}  // namespace

KnownNoise::KnownNoise(std::vector<SavedRun> history, const std::vector<SavedRun>& treatment_runs,
                       const std::vector<CaseSeries>& treatment) {
  std::erase_if(history, [&](const SavedRun& old) {
    return std::ranges::any_of(treatment_runs,
                               [&](const SavedRun& run) { return tells_nothing_about(old, run); });
  });
  const std::vector<CaseSeries> earlier = series_by_case(history);
  for (const CaseMatch& match : match_cases(earlier, treatment)) {
    if (match.control == nullptr || match.treatment == nullptr) continue;
    for (const MetricSeries& metric : match.treatment->metrics) {
      const MetricSeries* past = match.control->find(metric.latest().info.quantity);
      if (past == nullptr) continue;
      std::vector<double> values;
      for (const Reading& reading : past->readings)
        if (reading.number() > 0) values.push_back(*reading.number());
      if (values.size() < kFewestHistoryRuns) continue;
      const RunNoise& noise = noise_[&metric] = measure_run_noise(values);
      Spike& worst = worst_spikes_[metric.latest().info.unit];
      worst = {std::max(worst.size, noise.worst_spike),
               std::max(worst.in_deviations, noise.worst_spike / noise.deviation)};
    }
  }
}

std::optional<RunNoise> KnownNoise::of(const MetricSeries& metric) const {
  const auto found = noise_.find(&metric);
  if (found == noise_.end()) return std::nullopt;
  RunNoise noise = found->second;
  // The spike is scaled to this metric's noise, but never past the worst of any metric.
  const Spike& worst = worst_spikes_.at(metric.latest().info.unit);
  noise.worst_spike = std::min(worst.size, worst.in_deviations * noise.deviation);
  return noise;
}

}  // namespace userbench
