#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>

#include "base/errors.hpp"
#include "library/counting/counting_process.hpp"

namespace userbench {

/// Skips for a user; CI must have everything.
inline void need_valgrind() {
  try {
    require_valgrind();
  } catch (const InputError& error) {
    if (std::getenv("CI") != nullptr) FAIL(error.what());
    SKIP(error.what());
  }
}

}  // namespace userbench
