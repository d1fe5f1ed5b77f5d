#pragma once

#include "os/input/options.hpp"

namespace userbench {

/// The options of a suite whose cases are models.
const OptionSpecs& model_options();

/// Returns those for a suite that runs models in eval in its own way, without the `unused` ones.
OptionSpecs eval_options(const std::vector<std::string>& unused);

/// The words after "--" are the value of this hidden option.
OptionSpec command_option();

/// Whether the option of that key has any of the roles.
bool has_role(std::string_view key, OptionRoles roles);

}  // namespace userbench
