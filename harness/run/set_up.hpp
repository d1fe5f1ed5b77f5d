#pragma once

#include <optional>
#include <string>

namespace userbench {

/// scripts/userbench installs some engines on first need, and names the script for each in a
/// variable. This runs that script and returns the path that it prints, or nothing if the variable
/// is not set. If the script fails, it throws an InputError with the `failure`.
std::optional<std::string> run_set_up_script(const char* variable, const std::string& failure);

}  // namespace userbench
