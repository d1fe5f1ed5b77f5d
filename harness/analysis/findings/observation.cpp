#include "analysis/findings/observation.hpp"

#include <numeric>

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "os/machine/cpu_limits.hpp"
#include "trace/events/nesting.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench {
namespace {

/// Returns what each step adds to the live tensors, if every step after the first adds some.
std::optional<double> growth_of_tensors(const Timeline& timeline) {
  constexpr std::size_t kFewestSteps = 3;
  constexpr double kSmallestBytes = 4096;
  if (timeline.allocations.empty()) return std::nullopt;
  std::map<std::int64_t, double> added_by_end;
  for (const Event& event : timeline.events) {
    if (step_named(timeline.names[event.name]) && !timeline.threads[event.thread].is_device)
      added_by_end[event.end_ns] = 0;
  }
  if (added_by_end.size() < kFewestSteps) return std::nullopt;
  for (const Allocation& allocation : timeline.allocations) {
    if (const auto step = added_by_end.lower_bound(allocation.time_ns); step != added_by_end.end())
      step->second += static_cast<double>(allocation.bytes);
  }
  const double least = std::ranges::min(added_by_end | std::views::values | std::views::drop(1));
  return least < kSmallestBytes ? std::nullopt : std::optional(least);
}

/// Returns the compilations that a trace shows, unless they may all be the first.
std::optional<Compilation> compilations_in(const Profile& profile) {
  // Releases of PyTorch differ in these names, and one may have several of them, nested.
  for (const char* name : {"entire_frame_compile", "_compile.compile_inner (dynamo_timed)",
                           "_compile.compile_inner"}) {
    Compilation found;
    for (const ProfileRow& row : profile.rows) {
      if (row.name != name) continue;
      found.recompiles += row.calls;
      found.recompile_ms += row.total_us / 1e3;
    }
    if (found.recompiles > 1) return found;
  }
  return std::nullopt;
}

/// Without spans for its steps, a trace has no event for the Python code between its operators.
double time_between_events_us(const Timeline& timeline) {
  std::int64_t between_ns = 0;
  const Event* last = nullptr;
  visit_nested(timeline.events, [&](const Event& event, const Event* parent) {
    constexpr std::int64_t kLongestPauseNs = 100'000;
    if (parent != nullptr || timeline.threads[event.thread].is_device) return;
    if (last != nullptr && last->thread == event.thread)
      between_ns += std::clamp<std::int64_t>(event.start_ns - last->end_ns, 0, kLongestPauseNs);
    last = &event;
  });
  return static_cast<double>(between_ns) / 1e3;
}

}  // namespace

std::optional<double> available_cpus(const CaseResult& entry, const Fields& environment) {
  const auto cpus =
      parse_ranges(field<std::string>(environment, "allowed_cpus").value_or(""), kHighestCpu);
  if (!cpus) return std::nullopt;
  const bool is_pinned = !entry.instances.empty() && !entry.instances.front().cpus.empty();
  const auto count = static_cast<double>((is_pinned ? entry.instances.front().cpus : *cpus).size());
  return std::min(count, field<double>(environment, "cpu_quota").value_or(count));
}

Observation observe_case(const CaseResult& entry, const Fields& environment) {
  const std::vector<double> steps_ms = entry.steps_ms();
  Observation seen{
      .id = entry.id,
      .profile = without_stall(entry.profile.value_or(Profile{})),
      .is_python = field<std::string>(environment, "frontend").value_or("").starts_with("Python"),
      .settings = entry.settings,
      .steps = static_cast<double>(steps_ms.size()),
      .step_ms = steps_ms.empty() ? std::nullopt : std::optional(median(steps_ms)),
      .timed_ms = std::reduce(steps_ms.begin(), steps_ms.end()),
      .allocator = field<std::string>(environment, "allocator").value_or(""),
      .has_native_bf16 =
          entry.settings.is_on_gpu() ||
          field<std::string>(environment, "cpu_isa").value_or("").find("bf16") != std::string::npos,
      .cpus = available_cpus(entry, environment)};
  // A loader's workers deliver in bursts, so the median step does not wait for them at all.
  if (!steps_ms.empty() && std::ranges::any_of(seen.profile.rows, &ProfileRow::waits_for_workers))
    seen.step_ms = mean(steps_ms);
  for (const ProcessSamples& process : entry.good_processes()) {
    Usage own = process.usage;
    if (process.instance > 0) own.throttled_ms.reset();  // instances share one quota
    seen.usage += own;
  }
  if (auto processes = entry.good_processes(); !processes.empty()) {
    seen.compilation = processes.front().compilation;
    seen.growth_bytes_per_step = processes.front().growth_bytes_per_step;
  }
  return seen;
}

Observation observe_trace(const Timeline& timeline, const std::string& name) {
  const Grouping recorded{
      .shapes = timeline.inputs.size() > 0, .modules = true, .stacks = timeline.stacks.size() > 0};
  Observation seen{.id = name,
                   .profile = key_averages(timeline, {recorded, recorded.shapes}),
                   .is_trace = true,
                   .is_python = true,
                   .growth_bytes_per_step = growth_of_tensors(timeline)};
  Profile& profile = seen.profile;
  seen.compilation = compilations_in(profile);
  if (!profile.steps.empty() && profile.has_device()) {
    seen.step_ms = mean(mapped(profile.device_steps, &DeviceStep::span_us)) / 1e3;
  } else if (profile.stalled_step() && !seen.compilation) {
    seen.step_ms = median(profile.steps_us) / 1e3;
    profile = without_stall(std::move(profile));
  } else if (!profile.steps.empty()) {
    double steps_us = 0;
    for (const ProfileRow& row : profile.rows)
      if (row.name == kAnyStep) steps_us += row.total_us;
    seen.step_ms = steps_us / 1e3 / static_cast<double>(profile.steps.size());
  } else if (const double us = time_between_events_us(timeline); us > 0) {
    profile.rows.push_back(
        {.name = "<between operators>", .self_us = us, .total_us = us, .phase = Phase::kForward});
  }
  return seen;
}

}  // namespace userbench
