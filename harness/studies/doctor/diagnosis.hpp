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
  std::optional<Resolution> resolution;
  /// Why the resolution could not be measured.
  std::string resolution_error;

  void json_members(auto& member) {
    member("environ", machine);
    JSON_EACH(member, checks, peaks, resolution);
    member.or_null("resolution_error", resolution_error);
  }
};

std::string render_diagnosis(const Diagnosis& diagnosis);

}  // namespace userbench
