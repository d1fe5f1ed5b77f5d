#pragma once

#include "run/case_spec.hpp"

namespace userbench {

/// Returns the lines that give a case's `fix` in the user's own shell and code. `loaded` is from a
/// worker that had the fix, and `baseline` is the case without it.
std::string edit_for(const Fields& fix, const CaseSpec& baseline, const Loaded& loaded);

/// Whether an edit has a diff, which `patch` finds among its other lines.
bool has_diff(const std::string& edit);

}  // namespace userbench
