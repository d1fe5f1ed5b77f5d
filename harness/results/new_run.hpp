#pragma once

#include <string>

#include "base/fields.hpp"

namespace userbench {

std::string new_run_id();

/// The machine, the repository and the time, under the `labels` that the user set.
Fields describe_new_run(Fields labels);

}  // namespace userbench
