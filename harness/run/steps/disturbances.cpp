#include "run/steps/disturbances.hpp"

#include <numeric>

#include "os/memory/allocators.hpp"

namespace userbench {
namespace {

/// The kernel counts steal in ticks of 10 ms, and one time slice must not look like a trend.
constexpr double kShortestToJudgeMs = 300;

/// A fault costs from 0.25 us on bare metal to several in a virtual machine, so this many for each
/// second of CPU time take a few percent at least. Spinning threads add kernel time without faults.
constexpr double kManyFaultsPerCpuSecond = 30'000;
constexpr double kLargeKernelShare = 0.1;
constexpr double kManyMajorFaultsPerSecond = 10;

/// A thread that shares its core loses it every few milliseconds, and one alone a few times a
/// second.
constexpr double kManyPreemptionsPerThreadSecond = 50;

/// Of the threads' time. A waiting thread holds up the others, so the step loses more than this.
constexpr double kLargeLostShare = 0.03;

/// The timed steps of all of a case's processes together.
struct Totals {
  Usage usage;
  double steps = 0;
  double seconds = 0;
  double threads = 1;
  std::string allocator;

  [[nodiscard]] double per_thread_second(double figure) const { return figure / seconds / threads; }
};

double count_of(const std::optional<std::int64_t>& figure) {
  return static_cast<double>(figure.value_or(0));
}

std::optional<std::string> page_faults(const Totals& totals) {
  const double cpu_ms = totals.usage.user_ms.value_or(0) + totals.usage.system_ms.value_or(0);
  const double faults = count_of(totals.usage.page_faults);
  if (cpu_ms <= 0 || faults / cpu_ms * 1e3 < kManyFaultsPerCpuSecond) return std::nullopt;
  const double kernel_share = totals.usage.system_ms.value_or(0) / cpu_ms;
  if (kernel_share < kLargeKernelShare) return std::nullopt;
  return fmt::format(
      "a step takes {:.0f} page faults, and {:.0f}% of the CPU time is the kernel's; {}",
      faults / totals.steps, 100 * kernel_share,
      totals.allocator == kPoolAllocator
          ? "raise --nwarmup, or try --allocator tcmalloc for what is not a tensor"
          : "try --allocator pool, or 'userbench tune'");
}

std::optional<std::string> disk_waits(const Totals& totals) {
  const double faults = count_of(totals.usage.major_page_faults);
  if (faults / totals.seconds < kManyMajorFaultsPerSecond) return std::nullopt;
  return fmt::format(
      "{:.0f} page faults waited for a disk; raise --nwarmup, or lower -b if memory is short",
      faults);
}

std::optional<std::string> preemptions(const Totals& totals) {
  const double rate = totals.per_thread_second(count_of(totals.usage.involuntary_context_switches));
  if (rate < kManyPreemptionsPerThreadSecond) return std::nullopt;
  return fmt::format(
      "each thread lost its core {:.0f} times a second (involuntary context switches); stop other "
      "programs, choose idle cores with --cores, or lower --threads",
      rate);
}

std::optional<std::string> steal(const Totals& totals) {
  const double share = totals.per_thread_second(totals.usage.steal_ms.value_or(0) / 1e3);
  if (share < kLargeLostShare) return std::nullopt;
  return fmt::format(
      "the hypervisor took {:.0f}% of the CPU time (steal); raise --repeats, or compare with "
      "'userbench ab', whose sides share the loss",
      100 * std::min(share, 1.0));
}

std::optional<std::string> throttling(const Totals& totals) {
  const double share = totals.per_thread_second(totals.usage.throttled_ms.value_or(0) / 1e3);
  if (share < kLargeLostShare) return std::nullopt;
  return fmt::format(
      "the CPU quota throttled the steps for {:.0f}% of their time; lower --threads, or raise the "
      "quota",
      100 * std::min(share, 1.0));
}

}  // namespace

std::vector<std::string> find_disturbances(const CaseResult& result, const Fields& environment,
                                           bool has_trend) {
  const std::vector<double> steps_ms = result.steps_ms();
  Totals totals{.steps = static_cast<double>(steps_ms.size()),
                .seconds = std::accumulate(steps_ms.begin(), steps_ms.end(), 0.0) / 1e3,
                .threads = static_cast<double>(result.settings.threads.value_or(1)),
                .allocator = field<std::string>(environment, "allocator").value_or("")};
  std::optional<int> rival;
  for (const ProcessSamples& process : result.good_processes()) {
    Usage own = process.usage;
    if (process.instance > 0) own.throttled_ms.reset();  // instances share one quota
    totals.usage += own;
    rival = std::max(rival, process.rival_pid);
  }
  std::vector<std::string> warnings;
  if (rival) warnings.push_back(rival_warning(*rival));
  if (totals.seconds * 1e3 < kShortestToJudgeMs) return warnings;
  if (has_trend) totals.usage.page_faults.reset();
  for (const auto check : {page_faults, disk_waits, preemptions, steal, throttling})
    if (std::optional<std::string> warning = check(totals)) warnings.push_back(std::move(*warning));
  return warnings;
}

std::string rival_warning(int pid) {
  return fmt::format(
      "another userbench (process {}) was measuring on this machine; wait for it to end, since "
      "even on --cores of its own it shares the caches and memory",
      pid);
}

}  // namespace userbench
