#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/case_series.hpp"
#include "analysis/compare/evidence.hpp"

namespace userbench {

/// What earlier runs say about the noise of the metrics that `treatment` has.
class KnownNoise {
 public:
  /// Runs of another machine, and those that `treatment` was read from, are left out.
  KnownNoise(std::vector<SavedRun> history, const std::vector<SavedRun>& treatment_runs,
             const std::vector<CaseSeries>& treatment);

  [[nodiscard]] std::optional<RunNoise> of(const MetricSeries& metric) const;

 private:
  struct Spike {
    double size = 0;
    double in_deviations = 0;
  };

  std::map<const MetricSeries*, RunNoise> noise_;
  /// The key is a unit. A bad run can strike any metric, so one seen anywhere counts for all of its
  /// kind.
  std::map<std::string, Spike> worst_spikes_;
};

}  // namespace userbench
