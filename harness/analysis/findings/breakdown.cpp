#include "analysis/findings/breakdown.hpp"

#include "analysis/findings/device_time.hpp"
#include "analysis/findings/ledger.hpp"
#include "base/sequences.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/module_tree.hpp"

namespace userbench {
namespace {

constexpr std::size_t kPartsShown = 5;

std::vector<StepPart> largest(std::vector<StepPart> parts, std::size_t count) {
  constexpr double kSmallestPart = 0.005;
  std::erase_if(parts, [](const StepPart& part) { return !(part.share >= kSmallestPart); });
  std::ranges::stable_sort(parts, std::greater{}, &StepPart::share);
  parts.resize(std::min(count, parts.size()));
  return parts;
}

std::vector<StepPart> phases_of(const Profile& profile) {
  double all_us = 0;
  for (const auto& [phase, us] : profile.phases_us) all_us += us;
  std::vector<StepPart> phases;
  for (const Phase phase : kPhasesInOrder) {
    const auto found = profile.phases_us.find(std::string(to_string(phase)));
    if (found != profile.phases_us.end() && all_us > 0)
      phases.push_back({found->first, found->second / all_us});
  }
  return phases.size() > 1 ? phases : std::vector<StepPart>{};
}

/// A module that has most of the step says little, so its children stand in for it.
std::vector<StepPart> layers_of(const Profile& profile) {
  const Modules& modules = profile.modules;
  const double all_us = profile.self_total_us();
  std::vector<double> us(modules.size());
  std::vector<double> children_us(modules.size());
  for (const ModuleTime& module : module_times(profile)) {
    const NameId id = modules.find(module.path);
    us[id] = module.us;
    if (modules[id].parent != kNoId) children_us[modules[id].parent] += module.us;
  }
  const auto is_opened = [&](NameId id) { return children_us[id] > 0 && us[id] > all_us / 2; };
  std::vector<StepPart> layers;
  for (NameId id = 0; id < modules.size(); ++id) {
    if (modules[id].parent != kNoId && !is_opened(modules[id].parent)) continue;
    layers.push_back(is_opened(id) ? StepPart{modules[id].label() + " itself",
                                              (us[id] - children_us[id]) / all_us}
                                   : StepPart{modules[id].label(), us[id] / all_us});
  }
  return largest(std::move(layers), kPartsShown);
}

StepPart operator_part(const ProfileRow& row, const Profile& profile, double all_us) {
  StepPart part{row.name, row.self_us / all_us};
  if (!row.work) return part;
  part.gflops_per_s = row.work->gigaflops_per_second();
  if (row.work->input_bytes > 0) part.flops_per_byte = row.work->flops / *row.work->input_bytes;
  if (const std::optional<LimitShare> reached = profile.share_of_limit(row)) {
    part.share_of_limit = reached->fraction;
    part.limited_by = reached->is_memory_bound ? "memory" : "compute";
  }
  return part;
}

std::vector<StepPart> operators_of(const Profile& profile) {
  const double all_us = profile.self_total_us();
  std::vector<StepPart> operators;
  StepPart between{"(between operators)"};
  for (const ProfileRow& row : regroup(profile.rows, {})) {
    if (is_glue(row)) {
      between.share += row.self_us / all_us;
    } else {
      operators.push_back(operator_part(row, profile, all_us));
    }
  }
  operators.push_back(between);
  return largest(std::move(operators), kPartsShown);
}

/// Only PyTorch's own operators have formulas for their FLOPs.
bool has_countable_work(const Profile& profile) {
  double balance_us = 0;
  for (const ProfileRow& row : profile.rows)
    if (!is_glue(row)) balance_us += is_pytorch_operator(row) ? row.self_us : -row.self_us;
  return balance_us >= 0;
}

std::vector<std::string> missing_from(const Observation& seen) {
  const Profile& profile = seen.profile;
  if (profile.rows.empty()) return {"Run it with --profile to see its layers and operators."};
  const auto any = [&](auto member) {
    return std::ranges::any_of(profile.rows, [&](auto& row) { return (row.*member).has_value(); });
  };
  std::vector<std::string> missing;
  if (const std::optional<std::string> stall = describe_stall(seen)) missing.push_back(*stall);
  const auto unless = [&](bool is_known, const char* flag, const char* option, const char* gain) {
    if (is_known) return;
    missing.push_back(seen.is_trace ? fmt::format("A trace with {} {}.", option, gain)
                                    : fmt::format("A run with {} {}.", flag, gain));
  };
  unless(any(&ProfileRow::shapes), "--profile-shapes", "record_shapes=True",
         profile.has_device() ? "would show each kernel's dtype, sizes and rate"
                              : "would show any work in float64");
  if (!profile.has_device() && !has_countable_work(profile)) {
    missing.emplace_back(
        "These kernels do not tell their FLOPs, so their rates are unknown. An eager run with "
        "--profile-flops has them.");
  } else if (!profile.has_flops && !seen.is_trace) {
    missing.emplace_back("A run with --profile-flops would give each operator's rate.");
  }
  unless(any(&ProfileRow::stack) || !seen.settings.backend.empty(), "--profile-stack",
         "with_stack=True",
         has_modules(profile) ? "would name source lines" : "would name modules");
  if (!profile.module_note.empty()) missing.push_back(profile.module_note);
  if (profile.has_device()) return missing;
  if (seen.is_trace) {
    missing.emplace_back(
        "A trace has no page faults, and does not say what its machine can do. For those, use "
        "'userbench run cpu --profile-flops'.");
  } else if (profile.has_flops && !profile.limits) {
    missing.emplace_back("Its machine's limits are unknown; run 'userbench doctor' there first.");
  }
  if (!seen.is_trace && !seen.usage.page_faults)
    missing.emplace_back(
        "Page faults and growing memory were not recorded; 'userbench run cpu --profile' has "
        "them.");
  if (!profile.device_rows.empty())
    missing.emplace_back(
        "The trace does not say what launched the device's work, so this covers the CPU's time "
        "only; 'userbench trace table' has the device's.");
  if (profile.dropped_events > 0)
    missing.emplace_back("The profile dropped events; a higher --max-events would keep them.");
  return missing;
}

}  // namespace

std::optional<std::string> describe_stall(const Observation& seen) {
  // A shared machine's speed often moves by less than this between two moments.
  constexpr double kLargeShare = 0.25;
  if (seen.profile.has_device()) return std::nullopt;
  const Ledger ledger(seen.profile, seen.step_ms, seen.is_trace);
  const double stalled = ledger.share(ledger.stalled_us());
  if (stalled < kLargeShare) return std::nullopt;
  if (!seen.profile.overhead_us()) {
    return "The profiled steps took much longer than the timed ones. This profiler's own cost is "
           "unknown, so short operators and the time between them may look larger than they are.";
  }
  return fmt::format(
      "The profiled steps took {:.1f} times as long as the timed ones, apart from the profiler's "
      "own cost, so a stall may have inflated some of these shares. A run with --profile-schedule "
      "warmup=10,active=30 would spread it over more steps.",
      1 / (1 - stalled));
}

Breakdown break_down(const Observation& seen) {
  const Profile costs = step_costs(seen);
  Breakdown steps{.id = seen.id,
                  .step_ms = seen.step_ms,
                  .phases = phases_of(costs),
                  .layers = layers_of(with_blocks(costs, seen.blocks)),
                  .operators = operators_of(costs),
                  .limits = costs.limits,
                  .missing = missing_from(seen)};
  if (!seen.profile.has_device()) return steps;
  const DeviceTime time(seen);
  steps.device_busy = time.busy;
  steps.limit = time.is_limit() ? "gpu" : "host";
  steps.is_busy_at_least = seen.is_trace || seen.steps == 0;
  return steps;
}

std::vector<StepPart> roofline_points(const Profile& profile) {
  constexpr std::size_t kMostPoints = 60;
  const double all_us = profile.self_total_us();
  std::vector<StepPart> points;
  for (const ProfileRow& row : regroup(profile.rows, {.modules = true})) {
    StepPart point = operator_part(row, profile, all_us);
    if (point.flops_per_byte.value_or(0) <= 0 || point.gflops_per_s.value_or(0) <= 0) continue;
    if (row.module) point.name += " in " + module_label(profile, row.module);
    points.push_back(std::move(point));
  }
  return largest(std::move(points), kMostPoints);
}

}  // namespace userbench
