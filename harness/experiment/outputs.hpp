#pragma once

#include <optional>
#include <string>

#include "protocol/worker.hpp"

namespace userbench {

/// Whether there is any finite value to compare.
bool is_checkable(const Outputs& outputs);

/// How two sides' outputs differ, if by more than another order of float32 sums would explain.
std::optional<std::string> describe_mismatch(const Outputs& control, const Outputs& treatment);

}  // namespace userbench
