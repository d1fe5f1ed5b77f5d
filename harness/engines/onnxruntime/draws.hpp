#pragma once

#include <optional>
#include <random>
#include <vector>

#include "models/spec/input_spec.hpp"

namespace userbench {

/// Draws the float32 and integer inputs that PyTorch would from the same seed, so that an ONNX
/// file's outputs can be compared with another engine's.
class InputDraws {
 public:
  std::vector<double> draw(const InputSpec& spec, std::size_t count);

 private:
  std::uint64_t bits64();
  float unit_float();
  double unit_double();
  double one_normal();
  std::vector<double> normals(std::size_t count);

  std::mt19937 engine_{kInputsSeed};  // NOLINT(cert-msc32-c,cert-msc51-cpp): inputs must repeat
  std::optional<double> spare_normal_;
};

}  // namespace userbench
