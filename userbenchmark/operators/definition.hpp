#pragma once

#include "base/json.hpp"
#include "userbench/fuzzer.hpp"

namespace userbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorProperties, size, steps, order, dtype, seed)

namespace operators {

/// What the planning half tells the worker half.
struct Definition {
  std::string op;
  std::vector<std::int64_t> shape;
  std::vector<TensorProperties> inputs;
  bool backward = false;
  std::optional<double> flops;

  JSON_MEMBERS(op, shape, inputs, backward, flops)
};

}  // namespace operators
}  // namespace userbench
