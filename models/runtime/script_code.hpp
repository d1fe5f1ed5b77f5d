#pragma once

#include <torch/csrc/jit/api/module.h>

namespace userbench {

// Tracing fixes the devices and dtypes that it saw in a model's code. These functions change them.

/// Returns a copy of the method's code with all its calls inlined.
std::shared_ptr<torch::jit::Graph> inlined_code(const torch::jit::Method& method);

/// Each returns whether it changed anything.
bool move_code_to_cpu(torch::jit::Graph& code);
bool change_dtype(torch::jit::Graph& code, at::ScalarType from, at::ScalarType to);

/// Gives the module's method that code, and returns the new method.
torch::jit::Method replace_code(const torch::jit::Module& module, const torch::jit::Method& method,
                                const std::shared_ptr<torch::jit::Graph>& code);

}  // namespace userbench
