#include "run/steps/warnings.hpp"

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/memory/allocators.hpp"
#include "run/steps/disturbances.hpp"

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

}  // namespace

std::vector<std::string> find_warnings(const CaseSpec& spec, const CaseResult& result,
                                       const Fields& environment) {
  std::vector<std::string> warnings;
  const std::vector<double> steps = result.steps_ms();
  if (steps.size() >= kFewestToJudgeSpread && relative_spread(steps) > kNoisySpread) {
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
  warnings += find_disturbances(result, environment);
  return warnings;
}

std::size_t steps_wanted_for(const MetricChoice& choice) {
  int highest = 0;
  for (const std::string& option : choice.kinds)
    highest = std::max(highest, metric_kind(option).percentile);
  return samples_for_percentile(highest);
}

}  // namespace userbench
