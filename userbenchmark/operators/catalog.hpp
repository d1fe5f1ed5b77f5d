#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace userbench::operators {

/// The size of each of an operator's dimensions, by its letter.
using Extents = std::map<char, double>;

struct Operator {
  std::string name;
  std::string family;
  /// A letter for each number of a shape.
  std::string dimensions;
  /// The dimensions of each floating-point input.
  std::vector<std::string> inputs;
  std::vector<std::string> default_shapes;
  /// The largest that the Fuzzer draws for each dimension.
  std::vector<std::int64_t> limits;
  /// Counts the FLOPs of the forward pass. It is null where there is no agreed count.
  double (*flops)(const Extents&) = nullptr;
  /// The backward pass's FLOPs over the forward pass's, or 0 where there is no count.
  double backward_share = 0;
};

std::span<const Operator> catalog();

}  // namespace userbench::operators
