#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/machine/peaks.hpp"
#include "studies/doctor/checks.hpp"
#include "studies/doctor/resolution.hpp"

namespace userbench {

struct Diagnosis {
  Fields machine;
  std::vector<Check> checks;
  MachinePeaks peaks;
  /// With --device, these are the GPU's name and its limits.
  std::string gpu;
  std::optional<Limits> gpu_limits;
  std::optional<Resolution> resolution;
  /// Why the resolution could not be measured.
  std::string resolution_error;

  void json_members(auto& member) {
    member("environ", machine);
    JSON_EACH(member, checks, peaks, resolution);
    JSON_EACH(member.if_set, gpu, gpu_limits);
    member.or_null("resolution_error", resolution_error);
  }
};

/// Has a process of the case measure its GPU's limits, as one does for each profile with FLOPs.
void add_gpu(Diagnosis& diagnosis, const CaseSpec& spec);

std::string render_diagnosis(const Diagnosis& diagnosis);

}  // namespace userbench
