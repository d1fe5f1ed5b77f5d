#pragma once

#include "cli/commands.hpp"

namespace userbench::cli {

/// Returns what -h prints: of a command that has many flags, the main ones and two examples.
std::string short_help(const Syntax& syntax);

}  // namespace userbench::cli
