#pragma once

#include <span>

#include "analysis/compare/case_series.hpp"

namespace userbench {

/// Whether the readings have different definitions, and would show no change past `threshold` if
/// all had the former one.
bool is_mere_redefinition(std::span<const Reading> before, std::span<const Reading> after,
                          double threshold);

}  // namespace userbench
