#pragma once

#include <map>

#include "trace/onnx/graph.hpp"

namespace userbench {

/// The modules that each kernel covers, by its name. Its time counts under the first.
using KernelModules = std::map<std::string, std::vector<NameId>>;

/// ONNX Runtime fuses, replaces and adds nodes before it runs a graph. This follows the names of
/// the nodes and tensors in the `optimized` graph back to the modules of the `original` one.
KernelModules find_kernel_modules(const Graph& original, const Graph& optimized);

}  // namespace userbench
