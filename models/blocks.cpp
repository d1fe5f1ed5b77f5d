#include "models/blocks.hpp"

#include <cmath>

#include "models/linear.hpp"

namespace userbench {
namespace {

Tensor default_weights(torch::IntArrayRef shape, Size fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  return torch::empty(shape).uniform_(-bound, bound);
}

/// A layer with a weight, an optional bias, and a function that applies them.
class Affine : public Layer {
 public:
  using Compute =
      std::function<Tensor(const Tensor& input, const Tensor& weight, const Tensor& bias)>;

  Affine(const std::string& name, const Tensor& weight, const Tensor& bias, Compute compute)
      : Layer(name),
        weight_(attach("weight", weight)),
        bias_(bias.defined() ? attach("bias", bias) : bias),
        compute_(std::move(compute)) {}

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    return compute_(input, weight_, bias_);
  }

 private:
  Tensor weight_;
  Tensor bias_;
  Compute compute_;
};

LayerPtr drawn_affine(const std::string& name, torch::IntArrayRef weight_shape, Size fan_in,
                      Size biases, Affine::Compute compute) {
  const Tensor weight = default_weights(weight_shape, fan_in);
  const Tensor bias = biases > 0 ? default_weights({biases}, fan_in) : Tensor();
  return std::make_shared<Affine>(name, weight, bias, std::move(compute));
}

class BatchNorm : public Layer {
 public:
  BatchNorm(Size channels, const NormOptions& settings)
      : Layer("BatchNorm2d"),
        options_(settings),
        weight_(attach("weight", torch::ones({channels}))),
        bias_(attach("bias", torch::zeros({channels}))),
        mean_(register_buffer("running_mean", torch::zeros({channels}))),
        variance_(register_buffer("running_var", torch::ones({channels}))),
        batches_(register_buffer("num_batches_tracked", torch::zeros({}, torch::kLong))) {}

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    if (is_training()) batches_.add_(1);
    return torch::batch_norm(input, weight_, bias_, mean_, variance_, is_training(),
                             options_.momentum, options_.eps, true);
  }

 private:
  NormOptions options_;
  Tensor weight_;
  Tensor bias_;
  Tensor mean_;
  Tensor variance_;
  Tensor batches_;
};

class Stateless : public Layer {
 public:
  using Compute = std::function<Tensor(const Tensor& input, bool training)>;

  Stateless(const std::string& name, Compute compute) : Layer(name), compute_(std::move(compute)) {}
  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    return compute_(input, is_training());
  }

 private:
  Compute compute_;
};

}  // namespace

LayerPtr conv(const ConvShape& shape) {
  const Size padding = shape.padding.value_or(shape.kernel / 2);
  const Size inputs = shape.in / shape.groups;
  return drawn_affine("Conv2d", {shape.out, inputs, shape.kernel, shape.kernel},
                      inputs * shape.kernel * shape.kernel, shape.bias ? shape.out : 0,
                      [=](const Tensor& x, const Tensor& weight, const Tensor& bias) {
                        return torch::conv2d(x, weight, bias, {shape.stride, shape.stride},
                                             {padding, padding}, {1, 1}, shape.groups);
                      });
}

LayerPtr transposed_conv(const ConvShape& shape) {
  const Size padding = shape.padding.value_or(0);
  return drawn_affine("ConvTranspose2d", {shape.in, shape.out, shape.kernel, shape.kernel},
                      shape.out * shape.kernel * shape.kernel, shape.bias ? shape.out : 0,
                      [=](const Tensor& x, const Tensor& weight, const Tensor& bias) {
                        return torch::conv_transpose2d(
                            x, weight, bias, {shape.stride, shape.stride}, {padding, padding});
                      });
}

LayerPtr batch_norm(Size channels, const NormOptions& options) {
  return std::make_shared<BatchNorm>(channels, options);
}

LayerPtr layer_norm(Size width, double eps) {
  return std::make_shared<Affine>("LayerNorm", torch::ones({width}), torch::zeros({width}),
                                  [=](const Tensor& x, const Tensor& weight, const Tensor& bias) {
                                    return torch::layer_norm(x, {width}, weight, bias, eps);
                                  });
}

LayerPtr linear(Size in, Size out) {
  const Tensor weight = default_weights({out, in}, in);
  return std::make_shared<Linear>(weight, default_weights({out}, in));
}

LayerPtr transposed_linear(Size in, Size out) {
  const Tensor weight = default_weights({in, out}, in);
  return std::make_shared<Linear>(weight, default_weights({out}, in), Linear::Weight::kTransposed);
}

LayerPtr stateless(const std::string& name, std::function<Tensor(const Tensor&)> compute) {
  return std::make_shared<Stateless>(
      name, [compute = std::move(compute)](const Tensor& x, bool) { return compute(x); });
}

LayerPtr relu() {
  return stateless("ReLU", [](const Tensor& x) { return x.relu_(); });
}

LayerPtr relu6() {
  return stateless("ReLU6", [](Tensor x) { return torch::hardtanh_(x, 0, 6); });
}

LayerPtr hardswish() {
  return stateless("Hardswish", [](Tensor x) { return torch::hardswish_(x); });
}

LayerPtr dropout(double probability) {
  return std::make_shared<Stateless>("Dropout", [=](const Tensor& x, bool training) {
    return torch::dropout(x, probability, training);
  });
}

LayerPtr max_pool(Size kernel, Size stride, Size padding, bool round_up) {
  return stateless("MaxPool2d", [=](const Tensor& x) {
    return torch::max_pool2d(x, {kernel, kernel}, {stride, stride}, {padding, padding}, {1, 1},
                             round_up);
  });
}

LayerPtr pool_and_flatten(Size size) {
  return stateless("AdaptiveAvgPool2d", [=](const Tensor& x) {
    return torch::adaptive_avg_pool2d(x, {size, size}).flatten(1);
  });
}

std::vector<LayerPtr> conv_norm(const ConvShape& shape, const LayerPtr& activation,
                                const NormOptions& options) {
  std::vector<LayerPtr> layers{conv(shape), batch_norm(shape.out, options)};
  if (activation) layers.push_back(activation);
  return layers;
}

SequencePtr perceptron(const std::vector<Size>& widths, bool last_relu) {
  SequencePtr layers = sequence();
  for (std::size_t i = 1; i < widths.size(); ++i) {
    layers->add(linear(widths[i - 1], widths[i]));
    if (last_relu || i + 1 < widths.size()) layers->add(relu());
  }
  return layers;
}

void redraw_convolutions(const torch::nn::Module& root, Fan fan) {
  for (const Tensor& parameter : root.parameters()) {
    if (parameter.dim() != 4) continue;
    const Size connections = parameter.numel() / parameter.size(fan == Fan::kIn ? 0 : 1);
    parameter.detach().normal_(0, std::sqrt(2 / static_cast<double>(connections)));
  }
}

}  // namespace userbench
