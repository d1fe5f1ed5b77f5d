#pragma once

#include <span>

#include "analysis/compare/case_series.hpp"

namespace userbench {

/// Says why a gap between the readings comes from how they were taken, if without that there would
/// be no change past `threshold`.
std::optional<std::string> artifact_between(std::span<const Reading> before,
                                            std::span<const Reading> after, double threshold);

}  // namespace userbench
