#pragma once

#include <string>

#include "base/errors.hpp"

namespace userbench {

inline constexpr int kMostThreads = 4096;

/// Throws an InputError for more cases than a plan may have. A product of lists may fit no integer.
inline void require_plannable(double cases) {
  constexpr int kMostCases = 100'000;
  if (cases <= kMostCases) return;
  throw InputError("the lists multiply to more than " + std::to_string(kMostCases) +
                   " cases, the limit; shorten them, or split the run");
}

}  // namespace userbench
