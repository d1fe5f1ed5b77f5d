#pragma once

#include "studies/ab/ab.hpp"
#include "studies/experiment/experiment.hpp"

namespace userbench {

/// What the files that two sides loaded say about a comparison that is meant to be of two versions
/// of the code.
struct CodeCheck {
  std::vector<std::string> notes;
  /// This is set if the sides turned out to be the same.
  std::optional<std::string> warning;
};

CodeCheck check_loaded_code(const Experiment& experiment, const AbPlan& plan);

}  // namespace userbench
