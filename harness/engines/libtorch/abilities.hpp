#pragma once

#include "os/input/options.hpp"
#include "protocol/abilities.hpp"

// What the LibTorch engine can do. This needs no LibTorch, so the planner links it as well.
namespace userbench {

const Abilities& libtorch_abilities();

/// The options that only this engine has. Each is a setting of the case.
OptionSpecs libtorch_options();

}  // namespace userbench
