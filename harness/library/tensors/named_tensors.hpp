#pragma once

#include <ATen/core/TensorBody.h>

#include <map>
#include <string>

namespace userbench {

using NamedTensors = std::map<std::string, at::Tensor>;

}  // namespace userbench
