#pragma once

#include "models/runtime/values.hpp"
#include "models/spec/input_spec.hpp"

namespace userbench {

/// Draws one batch from LibTorch's default generator. A tensor with no dtype of its own gets
/// `usual`.
Arguments make_arguments(const std::vector<InputSpec>& specs, std::int64_t batch_size,
                         at::ScalarType usual);

}  // namespace userbench
