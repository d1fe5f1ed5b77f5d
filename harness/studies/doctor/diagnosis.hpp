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
};

std::string render_diagnosis(const Diagnosis& diagnosis);
std::string diagnosis_document(const Diagnosis& diagnosis);

}  // namespace userbench
