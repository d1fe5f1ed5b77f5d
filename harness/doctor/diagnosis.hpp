#pragma once

#include <optional>
#include <string>
#include <vector>

#include "doctor/checks.hpp"
#include "doctor/resolution.hpp"
#include "system/peaks.hpp"

namespace userbench {

struct Diagnosis {
  Fields machine;
  std::vector<Check> checks;
  MachinePeaks peaks;
  std::optional<Resolution> resolution;
  /// Why there is none.
  std::string resolution_error;
};

std::string render_diagnosis(const Diagnosis& diagnosis);
std::string diagnosis_document(const Diagnosis& diagnosis);

}  // namespace userbench
