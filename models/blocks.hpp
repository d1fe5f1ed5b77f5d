#pragma once

#include <cstdint>
#include <optional>

#include "models/layer.hpp"

// The layers that models are made of. Each calls the same operator as its Python namesake, and
// draws the same initial weights.
namespace userbench {

using Size = std::int64_t;

struct ConvShape {
  Size in;
  Size out;
  Size kernel = 1;
  Size stride = 1;
  Size groups = 1;
  bool bias = false;
  /// The default padding keeps the image's size at stride 1.
  std::optional<Size> padding;
};

struct NormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
};

LayerPtr conv(const ConvShape& shape);
LayerPtr transposed_conv(const ConvShape& shape);
LayerPtr batch_norm(Size channels, const NormOptions& options = {});
LayerPtr layer_norm(Size width, double eps);
LayerPtr linear(Size in, Size out);
/// A linear layer whose weight is stored as [in, out], as GPT-2's is.
LayerPtr transposed_linear(Size in, Size out);

/// A layer without parameters.
LayerPtr stateless(const std::string& name, std::function<Tensor(const Tensor&)> compute);

// Activations work in place.
LayerPtr relu();
LayerPtr relu6();
LayerPtr hardswish();
LayerPtr dropout(double probability);

LayerPtr max_pool(Size kernel, Size stride, Size padding = 0, bool round_up = false);
/// Averages each channel down to `size` by `size`, and flattens.
LayerPtr pool_and_flatten(Size size = 1);

/// A convolution, its batch norm, and the activation if there is one.
std::vector<LayerPtr> conv_norm(const ConvShape& shape, const LayerPtr& activation,
                                const NormOptions& options = {});

/// Linear layers through `widths`, with a ReLU between them, and after the last if `last_relu`.
SequencePtr perceptron(const std::vector<Size>& widths, bool last_relu);

enum class Fan : std::uint8_t { kIn, kOut };

/// Redraws every convolution's weights by He's rule. With Fan::kIn, activations keep their size
/// through an untrained network, far from overflow and from denormals, which are slow.
void redraw_convolutions(const torch::nn::Module& root, Fan fan = Fan::kIn);

}  // namespace userbench
