#include "analysis/findings/rules.hpp"
#include "base/units.hpp"
#include "os/memory/allocators.hpp"

namespace userbench::rules {
namespace {

double faults_of(const Observation& seen) {
  return static_cast<double>(seen.usage.page_faults.value_or(0));
}

double cpu_ms_of(const Observation& seen) {
  return seen.usage.user_ms.value_or(0) + seen.usage.system_ms.value_or(0);
}

/// The kernel counts time in ticks of up to 10 ms, so a short run has no such share.
std::optional<double> kernel_share(const Observation& seen) {
  constexpr double kShortestToJudgeMs = 100;
  if (cpu_ms_of(seen) < kShortestToJudgeMs) return std::nullopt;
  return seen.usage.system_ms.value_or(0) / cpu_ms_of(seen);
}

/// Waiting threads add kernel time too, so this is bounded by what a fault costs at worst, which is
/// in a virtual machine.
double share_of_faults(const Observation& seen) {
  constexpr double kDearestFaultMs = 0.004;
  const std::optional<double> kernel = kernel_share(seen);
  return kernel ? std::min(*kernel, faults_of(seen) * kDearestFaultMs / cpu_ms_of(seen)) : 0;
}

}  // namespace

Found threads(const Observation& seen) {
  const auto count = static_cast<double>(seen.settings.threads.value_or(1));
  if (!seen.cpus || count <= std::max(1.0, *seen.cpus)) return std::nullopt;
  const double throttled =
      seen.timed_ms > 0 ? seen.usage.throttled_ms.value_or(0) / seen.timed_ms / count : 0;
  const std::int64_t enough = std::max<std::int64_t>(1, static_cast<std::int64_t>(*seen.cpus));
  return Finding{
      .kind = "threads",
      .title = "There are more threads than CPUs",
      .evidence = fmt::format("{} threads wait for each other, as the CPU count here is {}", count,
                              *seen.cpus),
      // A waiting thread keeps handing its CPU over, which is kernel time.
      .share = kernel_share(seen).value_or((1 - (*seen.cpus / count)) / 4) - share_of_faults(seen) +
               throttled,
      .advice = fmt::format("Lower --threads to {0}, or call torch.set_num_threads({0}).", enough),
      .fix = {{"threads", enough}}};
}

Found page_faults(const Observation& seen) {
  const double share = share_of_faults(seen);
  if (share == 0 || seen.steps == 0 || seen.growth_bytes_per_step || seen.settings.is_on_gpu())
    return std::nullopt;
  Finding finding{
      .kind = "page_faults",
      .title = "Each step takes its memory from the kernel again",
      .evidence = fmt::format("a step takes {:.0f} page faults, and {:.0f}% of the CPU time goes "
                              "to the kernel for them",
                              faults_of(seen) / seen.steps, 100 * share),
      .share = share,
      .advice = "Keep freed tensors for the next step with --allocator pool.",
      .fix = fixes::keeping_allocator(seen)};
  if (finding.fix.empty()) {
    finding.advice = "Raise --nwarmup, or write into tensors that last from step to step.";
  } else if (!has_item(finding.fix | std::views::values, Scalar(kPoolAllocator))) {
    finding.advice = "Keep freed memory for the next step with --allocator tcmalloc.";
  }
  return finding;
}

Found memory_growth(const Observation& seen) {
  if (!seen.growth_bytes_per_step) return std::nullopt;
  return Finding{.kind = "memory_growth",
                 .title = "Memory grows with every step",
                 .evidence = fmt::format("memory has a trend: its peak grows by {} a step",
                                         format_bytes(*seen.growth_bytes_per_step)),
                 .share = share_of_faults(seen),
                 .advice =
                     "Look for a cache, or a list that keeps outputs or losses. To log a loss, "
                     "keep loss.item() and not the tensor."};
}

Found recompiles(const Observation& seen) {
  const std::optional<Compilation>& compiled = seen.compilation;
  if (!compiled || compiled->recompiles == 0) return std::nullopt;
  const double all_ms =
      seen.is_trace ? seen.profile.self_total_us() / 1e3 : seen.timed_ms + compiled->recompile_ms;
  const std::string& reason = compiled->recompile_reason;
  return Finding{
      .kind = "recompiles",
      .title = "torch.compile keeps compiling",
      .evidence = fmt::format("torch.compile recompiled in {}, which took {}{}{}",
                              format_count(static_cast<std::size_t>(compiled->recompiles),
                                           seen.is_trace ? "call" : "step"),
                              format_duration(compiled->recompile_ms),
                              seen.is_trace ? "" : " and were run again",
                              reason.empty() ? "" : "; the last cause was: " + reason),
      .share = all_ms > 0 ? std::min(1.0, compiled->recompile_ms / all_ms) : 0,
      .advice =
          "Put any number that changes between steps in a tensor. Pad inputs to a few shapes or "
          "mark "
          "them with torch._dynamo.mark_dynamic."};
}

}  // namespace userbench::rules
