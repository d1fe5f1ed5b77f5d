#include "run/steps/warnings.hpp"

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/memory/allocators.hpp"
#include "run/steps/disturbances.hpp"
#include "run/steps/trends.hpp"

namespace userbench {
namespace {

/// The spread at which torch.utils.benchmark also starts to warn.
constexpr double kNoisySpread = 0.1;
constexpr std::size_t kFewestToJudgeSpread = 5;

/// Returns the CPUs that one instance has.
std::optional<double> available_cpus(const CaseResult& result, const Fields& environment) {
  const auto cpus =
      parse_ranges(field<std::string>(environment, "allowed_cpus").value_or(""), kHighestCpu);
  if (!cpus) return std::nullopt;
  const auto count =
      static_cast<double>((result.instances.empty() || result.instances.front().cpus.empty()
                               ? *cpus
                               : result.instances.front().cpus)
                              .size());
  return std::min(count, field<double>(environment, "cpu_quota").value_or(count));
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
  if (first.growth_bytes_per_step) {
    warnings.push_back(
        fmt::format("memory has a trend: its peak grows by {} a step; look for a cache, or a list "
                    "that keeps outputs or losses",
                    format_bytes(*first.growth_bytes_per_step)));
  }
  return warnings;
}

std::vector<std::string> compile_warnings(const CaseResult& result) {
  const std::optional<Compilation> compiled = result.good_processes().front().compilation;
  if (!compiled && result.settings.backend == kCompileBackend)
    return {"torch.compile compiled nothing, so these are eager steps; see the case's log"};
  if (!compiled || compiled->recompiles == 0) return {};
  return {fmt::format("torch.compile recompiled in {}, which took {} and were run again{}",
                      format_count(static_cast<std::size_t>(compiled->recompiles), "step"),
                      format_duration(compiled->recompile_ms),
                      compiled->recompile_reason.empty()
                          ? ""
                          : "; the last cause was: " + compiled->recompile_reason)};
}

}  // namespace

std::vector<std::string> find_warnings(const CaseSpec& spec, const CaseResult& result,
                                       const Fields& environment) {
  std::vector<std::string> warnings = trend_warnings(result);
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
  const auto threads = result.settings.threads.value_or(1);
  if (const auto cpus = available_cpus(result, environment);
      cpus && threads > 1 && static_cast<double>(threads) > *cpus) {
    warnings.push_back(
        fmt::format("{} threads wait for each other, as the CPU count here is {}; lower --threads",
                    threads, *cpus));
  }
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
  warnings += compile_warnings(result);
  warnings += find_disturbances(result, environment, has_trend);
  return warnings;
}

std::size_t steps_wanted_for(const MetricChoice& choice) {
  int highest = 0;
  for (const std::string& option : choice.kinds)
    highest = std::max(highest, metric_kind(option).percentile);
  return samples_for_percentile(highest);
}

}  // namespace userbench
