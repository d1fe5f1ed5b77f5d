#pragma once

#include <optional>
#include <string>

#include "protocol/worker.hpp"

namespace userbench {

/// How two sides' outputs differ, if by more than another order of float32 sums would explain.
std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment);

}  // namespace userbench
