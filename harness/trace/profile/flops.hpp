#pragma once

#include <optional>
#include <string_view>

#include "trace/events/inputs.hpp"

namespace userbench {

/// Counts the multiplications and additions of a matrix product, convolution, recurrent layer or
/// fused attention, without biases and softmax. Empty for other operators, and when the inputs say
/// too little.
std::optional<double> count_flops(std::string_view name, const Inputs& inputs);

/// The total size of the tensors among `inputs`; empty unless all of them are float32.
std::optional<double> float32_bytes(const Inputs& inputs);

}  // namespace userbench
