#include "run/steps/disturbances.hpp"

namespace userbench {
namespace {

/// The kernel counts steal in ticks of 10 ms, and one time slice must not look like a trend.
constexpr double kShortestToJudgeMs = 300;

constexpr double kManyMajorFaultsPerSecond = 10;

/// A thread that shares its core loses it every few milliseconds, and one alone a few times a
/// second.
constexpr double kManyPreemptionsPerThreadSecond = 50;

/// This is a share of the threads' time. A waiting thread holds up the others, so the step loses
/// more than this.
constexpr double kLargeLostShare = 0.03;

/// The timed steps of all of a case's processes together.
struct Totals {
  Usage usage;
  double seconds = 0;
  double threads = 1;

  [[nodiscard]] double per_thread_second(double figure) const { return figure / seconds / threads; }
};

double count_of(const std::optional<std::int64_t>& figure) {
  return static_cast<double>(figure.value_or(0));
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
      "'userbench ab', where it slows both versions alike",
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

std::vector<std::string> find_disturbances(const CaseResult& result, const Observation& seen) {
  const Totals totals{.usage = seen.usage,
                      .seconds = seen.timed_ms / 1e3,
                      .threads = static_cast<double>(result.settings.threads.value_or(1))};
  std::optional<int> rival;
  for (const ProcessSamples& process : result.good_processes())
    rival = std::max(rival, process.rival_pid);
  std::vector<std::string> warnings;
  if (rival) warnings.push_back(rival_warning(*rival));
  if (totals.seconds * 1e3 < kShortestToJudgeMs) return warnings;
  for (const auto check : {disk_waits, preemptions, steal, throttling})
    if (std::optional<std::string> warning = check(totals)) warnings.push_back(std::move(*warning));
  return warnings;
}

std::string rival_warning(int pid) {
  return fmt::format(
      "{} (process {}) was measuring on this machine; wait for it to end, since "
      "even on --cores of its own it shares the caches and memory",
      kRivalWarningStart, pid);
}

}  // namespace userbench
