#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace at {
class Tensor;
}

namespace userbench {

/// Stands for the value that another parameter drew.
struct ParameterAlias {
  std::string name;

  bool operator==(const ParameterAlias&) const = default;
};

using FuzzedValue = std::variant<std::int64_t, double, std::string, ParameterAlias>;

// The distributions that a parameter can draw from. Both bounds are included.

struct UniformInteger {
  std::int64_t low;
  std::int64_t high;
};
struct UniformReal {
  double low;
  double high;
};
/// Draws integers so that each doubling of the range is as likely as the next.
struct LogUniform {
  std::int64_t low;
  std::int64_t high;
};
/// Values with their probabilities, which add up to 1.
using Choices = std::vector<std::pair<FuzzedValue, double>>;

struct FuzzedParameter {
  std::string name;
  std::variant<UniformInteger, UniformReal, LogUniform, Choices> distribution;
  /// A strict parameter keeps its value when a draw is rejected, so constraints cannot skew it.
  bool strict = false;
};

/// The values that were drawn. Each getter throws std::invalid_argument for a wrong name or type.
struct FuzzedParams {
  std::map<std::string, FuzzedValue> values;

  [[nodiscard]] std::int64_t integer(const std::string& name) const;
  [[nodiscard]] double real(const std::string& name) const;
  [[nodiscard]] const std::string& text(const std::string& name) const;

  bool operator==(const FuzzedParams&) const = default;
};

struct FuzzedTensor {
  /// A number, or the name of a parameter.
  using Extent = std::variant<std::int64_t, std::string>;

  std::string name;
  std::vector<Extent> size;
  /// A step of n takes every n-th element of a larger tensor, in that dimension.
  std::vector<Extent> steps;
  /// The chance that the dimensions lie in memory in their natural order, and are not shuffled.
  double probability_contiguous = 0.5;
  std::int64_t min_elements = 0;
  std::int64_t max_elements = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_allocation_bytes = std::numeric_limits<std::int64_t>::max();
  /// A parameter that gives the number of dimensions; `size` is cut to it, or padded with 1.
  std::string dim_parameter;
  /// float32, float64, float16, bfloat16, int64, int32, int16, int8, uint8 or bool.
  std::string dtype = "float32";
};

/// Describes a tensor that was drawn. It takes no memory until make() is called.
struct TensorProperties {
  std::vector<std::int64_t> size;
  std::vector<std::int64_t> steps;
  /// The dimensions, from the outermost in memory to the innermost.
  std::vector<std::int64_t> order;
  std::string dtype = "float32";
  /// The seed of the tensor's random values.
  std::uint64_t seed = 0;

  [[nodiscard]] std::int64_t numel() const;
  [[nodiscard]] std::vector<std::int64_t> strides() const;
  [[nodiscard]] bool is_contiguous() const;
  /// Draws values from 0 up to 1, or integers from 1 to 126. Needs userbench::torch.
  [[nodiscard]] at::Tensor make() const;

  bool operator==(const TensorProperties&) const = default;
};

struct FuzzedSample {
  FuzzedParams params;
  std::map<std::string, TensorProperties> tensors;

  bool operator==(const FuzzedSample&) const = default;
};

/// Draws shapes and memory layouts, so that a benchmark does not measure only round sizes.
class Fuzzer {
 public:
  using Constraint = std::function<bool(const FuzzedParams&)>;

  /// Picks a seed if none is given. Throws std::invalid_argument for what cannot be drawn.
  Fuzzer(std::vector<FuzzedParameter> parameters, std::vector<FuzzedTensor> tensors,
         std::vector<Constraint> constraints = {}, std::optional<std::uint64_t> seed = {});

  /// Starts from the seed each time. A draw that breaks a constraint or a tensor's limits is
  /// rejected, and 1000 of those in a row throw std::runtime_error.
  std::vector<FuzzedSample> take(std::size_t count);

  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  /// The fraction of all draws so far that were rejected.
  [[nodiscard]] double rejection_rate() const;

 private:
  class Random;

  FuzzedSample draw_sample(Random& random);

  std::vector<FuzzedParameter> parameters_;
  std::vector<FuzzedTensor> tensors_;
  std::vector<Constraint> constraints_;
  std::uint64_t seed_;
  std::int64_t drawn_ = 0;
  std::int64_t rejected_ = 0;
};

}  // namespace userbench
