#pragma once

#include "results/result.hpp"
#include "trace/events/timeline.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

/// All that is known of some steps. A trace gives little more than a profile.
struct Observation {
  std::string id;
  /// It has no rows if nothing was profiled.
  Profile profile;
  bool is_trace = false;
  bool is_python = false;
  Settings settings;
  /// The number of timed steps, their median and their sum, and what the kernel counted in them.
  double steps = 0;
  std::optional<double> step_ms;
  double timed_ms = 0;
  Usage usage;
  std::string allocator;
  /// The wheel has no pool to advise.
  bool has_pool = true;
  bool has_native_bf16 = false;
  std::optional<double> cpus;
  std::optional<Compilation> compilation;
  std::optional<double> growth_bytes_per_step;
  /// How findings and layers name repeated blocks.
  Blocks blocks = Blocks::kRolledUp;

  [[nodiscard]] bool is_script() const { return settings.others.contains(kStepSetting); }
};

/// Returns the CPUs that one of the case's processes may use, within its container's quota.
std::optional<double> available_cpus(const CaseResult& entry, const Fields& environment);

Observation observe_case(const CaseResult& entry, const Fields& environment);

/// Takes a timeline that has been attributed.
Observation observe_trace(const Timeline& timeline, const std::string& name);

}  // namespace userbench
