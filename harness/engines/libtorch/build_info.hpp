#pragma once

#include "base/fields.hpp"

namespace userbench {

/// The LibTorch that this process loaded: its version, file, build options and chosen kernels.
Fields describe_libtorch();

}  // namespace userbench
