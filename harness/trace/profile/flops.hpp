#pragma once

#include <optional>
#include <string_view>

#include "trace/events/inputs.hpp"

namespace userbench {

/// The multiplications and additions of a matrix product, a convolution or fused attention, without
/// biases and the softmax. Empty for other operators, and when the inputs say too little.
std::optional<double> count_flops(std::string_view name, const Inputs& inputs);

/// The size of all the tensors among them; empty unless each is float32.
std::optional<double> float32_bytes(const Inputs& inputs);

}  // namespace userbench
