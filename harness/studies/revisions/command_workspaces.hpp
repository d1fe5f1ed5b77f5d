#pragma once

#include <span>

#include "run/case_spec.hpp"

namespace userbench {

/// Gives each command that has no workspace one of its own, unless it may run in place. That is
/// over the current repository, or over the current folder if it is in none.
void give_commands_workspaces(std::span<CaseSpec> cases, const fs::path& results);

}  // namespace userbench
