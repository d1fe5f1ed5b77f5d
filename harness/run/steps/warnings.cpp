#include "run/steps/warnings.hpp"

#include "analysis/findings/rules.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "os/memory/allocators.hpp"
#include "run/steps/disturbances.hpp"
#include "run/steps/trends.hpp"

namespace userbench {
namespace {

/// The spread at which torch.utils.benchmark also starts to warn.
constexpr double kNoisySpread = 0.1;
constexpr std::size_t kFewestToJudgeSpread = 5;

/// A profiled case ends with its findings, so its warnings leave the advice to those.
std::string as_warning(const Finding& finding, const Observation& seen) {
  return seen.profile.rows.empty() ? fmt::format("{}. {}", finding.evidence, finding.advice)
                                   : finding.evidence;
}

/// Steps that drift are not the same work, and that explains their spread and their page faults.
std::vector<std::string> trend_warnings(const CaseResult& result) {
  std::vector<std::string> warnings;
  auto processes = result.good_processes();
  const ProcessSamples& first = processes.front();
  // The machine's own drift does not come back in every process.
  const auto drifts = [](const ProcessSamples& each) {
    return time_trend(each.steps_ms).has_value();
  };
  if (const std::optional<TimeTrend> trend = time_trend(first.steps_ms);
      trend && std::ranges::all_of(processes, drifts)) {
    const bool rises = trend->last_ms > trend->first_ms;
    warnings.push_back(fmt::format(
        "step time has a trend: it {} steadily from {} to {}, so the median depends on the number "
        "of steps; {}",
        rises ? "rose" : "fell", format_duration(trend->first_ms), format_duration(trend->last_ms),
        rises ? "look for a cache or other state that grows from step to step"
              : "raise --nwarmup, or look for state that changes from step to step"));
  }
  return warnings;
}

/// These faults put the figures in doubt.
std::vector<std::string> fault_warnings(const Observation& seen) {
  std::vector<std::string> warnings;
  for (const rules::Found& found : {rules::threads(seen), rules::recompiles(seen)})
    if (found) warnings.push_back(as_warning(*found, seen));
  return warnings;
}

/// Page faults do not, so a case that has findings leaves them to those.
rules::Found heavy_page_faults(const Observation& seen, bool has_trend) {
  constexpr double kLargeShare = 0.1;
  const rules::Found faults = rules::page_faults(seen);
  return faults && faults->share >= kLargeShare && !has_trend && seen.profile.rows.empty()
             ? faults
             : std::nullopt;
}

/// These say what is wrong with the program that runs the steps.
std::vector<std::string> build_warnings(const Fields& environment) {
  std::vector<std::string> warnings;
  if (field<std::string>(environment, "pytorch_build_type") == "Debug")
    warnings.emplace_back("LibTorch is a debug build, so these times say little about a release");
  if (const auto preloaded = field<std::string>(environment, "LD_PRELOAD");
      preloaded && preloaded->find("malloc") != std::string::npos &&
      field<std::string>(environment, "allocator") == kSystemAllocator) {
    warnings.push_back(
        fmt::format("LD_PRELOAD names {}, yet the system's allocator was active; correct it, or "
                    "use --allocator",
                    *preloaded));
  }
  return warnings;
}

Observation observe_here(const CaseResult& result, const Fields& environment) {
  Observation seen = observe_case(result, environment);
  seen.has_pool = InstalledEngines::here().libtorch;
  return seen;
}

std::vector<std::string> drift_warnings(const CaseResult& result, const Observation& seen) {
  std::vector<std::string> warnings = trend_warnings(result);
  if (const rules::Found growth = rules::memory_growth(seen))
    warnings.push_back(as_warning(*growth, seen));
  return warnings;
}

}  // namespace

std::vector<std::string> find_lasting_warnings(const CaseResult& result,
                                               const Fields& environment) {
  const Observation seen = observe_here(result, environment);
  std::vector<std::string> warnings = drift_warnings(result, seen);
  const rules::Found faults = heavy_page_faults(seen, !warnings.empty());
  warnings += fault_warnings(seen);
  // Without its figures, one sentence serves every side that has the fault.
  if (faults)
    warnings.push_back("page faults take over a tenth of the CPU time. " + faults->advice);
  return warnings += build_warnings(environment);
}

std::vector<std::string> find_warnings(const CaseSpec& spec, const CaseResult& result,
                                       const Fields& environment) {
  const Observation seen = observe_here(result, environment);
  std::vector<std::string> warnings = drift_warnings(result, seen);
  const bool has_trend = !warnings.empty();
  const std::vector<double> steps = result.steps_ms();
  if (!has_trend && steps.size() >= kFewestToJudgeSpread && relative_spread(steps) > kNoisySpread) {
    warnings.push_back(
        fmt::format("steps vary widely (IQR {:.0f}% of the median, above {:.0f}%); stop other "
                    "programs, or raise {}",
                    100 * relative_spread(steps), 100 * kNoisySpread,
                    spec.pacing.timed_steps ? "--niter" : "--budget"));
  }
  const std::size_t wanted = steps_wanted_for(spec.metrics);
  if (const std::size_t had = steps.size(); had < wanted) {
    warnings.push_back(fmt::format(
        "too few steps ({}) to trust the tail percentiles; try --niter {}", had, wanted));
  }
  if (has_item(spec.metrics.kinds, "first_step") && !result.processes.front().first_step_ms) {
    warnings.emplace_back(
        result.processes.front().redone_steps > 0
            ? "first_step is not written, as that step was paused; run the case again"
            : "first_step is not written, as that step was profiled; take 0 out of "
              "--profile-iters");
  }
  warnings += build_warnings(environment);
  warnings += fault_warnings(seen);
  if (const rules::Found faults = heavy_page_faults(seen, has_trend))
    warnings.push_back(as_warning(*faults, seen));
  warnings += find_disturbances(result, seen);
  return warnings;
}

std::size_t steps_wanted_for(const MetricChoice& choice) {
  int highest = 0;
  for (const std::string& option : choice.kinds)
    highest = std::max(highest, metric_kind(option).percentile);
  return samples_for_percentile(highest);
}

}  // namespace userbench
