#pragma once

#include "os/process/process.hpp"
#include "protocol/abilities.hpp"

namespace userbench {

/// An interpreter that is given this folder runs the Python engine.
fs::path python_engine_folder();

const Abilities& python_abilities();
/// What that engine can do from inside a script.
const Abilities& script_abilities();

/// Returns the path of `chosen`, or else of the first interpreter that has PyTorch: that of the
/// active environment, python3, or one that scripts/userbench sets up. `variables` are those of
/// --env. Throws an InputError if there is none.
std::string find_interpreter(const std::string& chosen, const Variables& variables);

}  // namespace userbench
