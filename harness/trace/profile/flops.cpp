#include "trace/profile/flops.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"

// A formula throws std::out_of_range when an argument or a size that it needs is not there.
namespace userbench {
namespace {

using Numbers = std::vector<std::int64_t>;

double product(const Numbers& sizes, std::size_t from = 0) {
  if (from >= sizes.size()) throw std::out_of_range("too few sizes");
  return std::accumulate(
      sizes.begin() + static_cast<std::ptrdiff_t>(from), sizes.end(), 1.0,
      [](double all, std::int64_t size) { return all * static_cast<double>(size); });
}

double size_from_end(const Argument& tensor, std::size_t position) {
  return static_cast<double>(tensor.sizes.at(tensor.sizes.size() - position));
}

/// Returns `number`, or throws if it is over 32 bits and a product of it could overflow.
std::int64_t modest(std::int64_t number) {
  if (!std::in_range<std::int32_t>(number)) throw std::out_of_range("no real size");
  return number;
}

/// Parses an argument's value, such as "2", "[1, 1]" or "[True, False]".
Numbers values_of(const Argument& argument) {
  std::string_view text = argument.value;
  if (text.starts_with('[')) text = text.substr(1, text.size() - 2);
  Numbers values;
  for (const std::string& word : split(text, ','))
    values.push_back(word == "True" ? 1 : modest(parse_integer(word).value_or(0)));
  if (values.empty()) throw std::out_of_range("no values were recorded");
  return values;
}

/// The FLOPs of multiplying [..., M, K] by [..., K, N], or by [K].
double matrix_product(const Argument& left, const Argument& right) {
  return 2 * product(left.sizes) * (right.sizes.size() == 1 ? 1 : size_from_end(right, 1));
}

/// Every weight is used once at each place of the output, or of the input when transposed.
double convolution_at(const Argument& places, const Argument& weight) {
  return 2 * static_cast<double>(places.sizes.at(0)) * product(places.sizes, 2) *
         product(weight.sizes);
}

/// The positions of the arguments that decide the output's size.
struct Geometry {
  std::size_t stride;
  std::size_t padding;
  std::size_t dilation;
};

double convolution(const Inputs& inputs, const Geometry& geometry) {
  Argument output = inputs.at(0);
  for (std::size_t axis = 2; axis < output.sizes.size(); ++axis) {
    const auto setting = [&](std::size_t position) {
      const Numbers values = values_of(inputs.at(position));
      return values.at(values.size() == 1 ? 0 : axis - 2);
    };
    const std::int64_t reach =
        (setting(geometry.dilation) * (modest(inputs.at(1).sizes.at(axis)) - 1)) + 1;
    const std::int64_t padded = modest(output.sizes[axis]) + (2 * setting(geometry.padding));
    output.sizes[axis] =
        ((padded - reach) / std::max<std::int64_t>(setting(geometry.stride), 1)) + 1;
  }
  return convolution_at(output, inputs.at(1));
}

double any_convolution(const Inputs& inputs) {
  const bool is_transposed = values_of(inputs.at(6)).front() != 0;
  return is_transposed ? convolution_at(inputs.at(0), inputs.at(1))
                       : convolution(inputs, {.stride = 3, .padding = 4, .dilation = 5});
}

/// The gradients of the input and of the weight each cost what the forward pass did.
double convolution_backward(const Inputs& inputs) {
  const bool is_transposed = values_of(inputs.at(7)).front() != 0;
  const Numbers wanted = values_of(inputs.at(10));
  return static_cast<double>(wanted.at(0) + wanted.at(1)) *
         convolution_at(inputs.at(is_transposed ? 1 : 0), inputs.at(2));
}

/// The FLOPs of products that pair each query with every key, over the keys' or the values' width.
double attention(const Inputs& inputs, std::size_t first, double key_products,
                 double value_products) {
  const Argument& query = inputs.at(first);
  const double key_width = size_from_end(query, 1);
  const double pairs = product(query.sizes) / key_width * size_from_end(inputs.at(first + 1), 2);
  return 2 * pairs *
         ((key_products * key_width) + (value_products * size_from_end(inputs.at(first + 2), 1)));
}

/// A recurrent layer uses every weight of its two matrices once for each item of each sequence.
double recurrent_layer(const Inputs& inputs) {
  return 2 * product(inputs.at(0).sizes) / size_from_end(inputs.at(0), 1) *
         (product(inputs.at(1).sizes) + product(inputs.at(2).sizes));
}

const std::map<std::string_view, double (*)(const Inputs&)>& formulas() {
  constexpr auto kPlain = +[](const Inputs& in) { return matrix_product(in.at(0), in.at(1)); };
  constexpr auto kAfterAddend =
      +[](const Inputs& in) { return matrix_product(in.at(1), in.at(2)); };
  constexpr auto kLinear =
      +[](const Inputs& in) { return 2 * product(in.at(0).sizes) * size_from_end(in.at(1), 2); };
  static const std::map<std::string_view, double (*)(const Inputs&)> all{
      {"aten::mm", kPlain},
      {"aten::bmm", kPlain},
      {"aten::mv", kPlain},
      {"aten::dot", kPlain},
      {"aten::addmm", kAfterAddend},
      {"aten::addmm_", kAfterAddend},
      {"aten::_addmm_activation", kAfterAddend},
      {"aten::addmv", kAfterAddend},
      {"aten::addbmm", kAfterAddend},
      {"aten::baddbmm", kAfterAddend},
      {"aten::baddbmm_", kAfterAddend},
      {"aten::mkldnn_linear", kLinear},
      {"mkldnn::_linear_pointwise", kLinear},
      {"aten::mkldnn_rnn_layer", recurrent_layer},
      {"aten::mkldnn_rnn_layer_backward", [](const Inputs& in) { return 2 * recurrent_layer(in); }},
      {"aten::convolution", any_convolution},
      {"aten::_convolution", any_convolution},
      {"aten::mkldnn_convolution",
       [](const Inputs& in) {
         return convolution(in, {.stride = 4, .padding = 3, .dilation = 5});
       }},
      {"aten::cudnn_convolution",
       [](const Inputs& in) {
         return convolution(in, {.stride = 3, .padding = 2, .dilation = 4});
       }},
      {"aten::convolution_backward", convolution_backward},
      {"aten::_scaled_dot_product_flash_attention_for_cpu",
       [](const Inputs& in) { return attention(in, 0, 1, 1); }},
      // The backward pass recomputes the scores, then the gradients of both products' operands.
      {"aten::_scaled_dot_product_flash_attention_for_cpu_backward",
       [](const Inputs& in) { return attention(in, 1, 3, 2); }},
  };
  return all;
}

}  // namespace

std::optional<double> count_flops(std::string_view name, const Inputs& inputs) {
  const auto formula = formulas().find(name);
  if (formula == formulas().end()) return std::nullopt;
  try {
    const double flops = formula->second(inputs);
    return std::isfinite(flops) ? std::optional(flops) : std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

std::optional<double> float32_bytes(const Inputs& inputs) {
  double elements = 0;
  for (const Argument& argument : inputs) {
    if (argument.sizes.empty()) continue;
    if (argument.type != "float") return std::nullopt;
    elements += product(argument.sizes);
  }
  return elements * sizeof(float);
}

}  // namespace userbench
