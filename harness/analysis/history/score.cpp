#include "analysis/history/score.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace userbench {

std::map<const SavedRun*, double> score_of(const std::vector<const MetricHistory*>& all) {
  struct Speed {
    std::size_t series;
    double log;
  };
  std::map<const SavedRun*, std::vector<Speed>> speeds;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const MetricHistory& series = *all[index];
    const std::string& measured = series.info().quantity;
    if (series.restates || (measured != quantity::kLatency && measured != quantity::kThroughput))
      continue;
    const auto is_latency = [](const Metric& metric) {
      return metric.info.quantity == quantity::kLatency;
    };
    if (measured == quantity::kThroughput &&
        std::ranges::any_of(series.readings.back().owner->metrics, is_latency))
      continue;
    for (std::size_t point = 0; point < series.logs.size(); ++point) {
      const double log = series.logs[point];
      speeds[series.readings[point].run].push_back(
          {index, measured == quantity::kLatency ? -log : log});
    }
  }

  std::map<const SavedRun*, double> scores;
  // What turned each series' speed into the score, when it last ran.
  std::vector<std::optional<double>> offsets(all.size());
  double score = std::log(100);
  for (const auto& [run, of_run] : speeds) {
    std::vector<double> estimates;
    for (const Speed& speed : of_run)
      if (offsets[speed.series]) estimates.push_back(speed.log + *offsets[speed.series]);
    if (!estimates.empty()) score = mean(estimates);
    for (const Speed& speed : of_run) offsets[speed.series] = score - speed.log;
    scores[run] = std::exp(score);
  }
  return scores;
}

}  // namespace userbench
