#include "models/families.hpp"

namespace userbench {
namespace {

/// The 4 by 4 image has this many times `width` channels, which halve each time the image doubles.
constexpr Size kWidestMultiple = 8;

ConvShape resizing(Size in, Size out) {
  return {.in = in, .out = out, .kernel = 4, .stride = 2, .padding = 1};
}

LayerPtr discriminator(Size width) {
  const auto leaky_relu = [] {
    return stateless("LeakyReLU", [](Tensor x) { return torch::leaky_relu_(x, 0.2); });
  };
  const SequencePtr layers = sequence({conv(resizing(3, width)), leaky_relu()});
  for (Size in = width; in < kWidestMultiple * width; in *= 2)
    layers->add(conv_norm(resizing(in, 2 * in), leaky_relu()));
  layers->add(conv({.in = kWidestMultiple * width, .out = 1, .kernel = 4, .padding = 0}));
  layers->add(stateless("Sigmoid", [](const Tensor& x) { return x.sigmoid().flatten(); }));
  return layers;
}

LayerPtr generator(Size noise, Size width) {
  const SequencePtr layers = sequence({transposed_conv({noise, kWidestMultiple * width, 4}),
                                       batch_norm(kWidestMultiple * width), relu()});
  for (Size in = kWidestMultiple * width; in > width; in /= 2)
    layers->add(std::vector{transposed_conv(resizing(in, in / 2)), batch_norm(in / 2), relu()});
  layers->add(transposed_conv(resizing(width, 3)));
  layers->add(stateless("Tanh", [](const Tensor& x) { return x.tanh(); }));
  return layers;
}

/// Eval runs only the discriminator. Training returns three probabilities that should all be 1. The
/// gradient of each reaches only the network that it trains, so one backward pass updates both.
class Adversaries : public Network {
 public:
  explicit Adversaries(const Blueprint& blueprint)
      : discriminator_(attach("discriminator", discriminator(blueprint.size("width")))) {
    if (blueprint.training)
      generator_ = attach("generator",
                          generator(blueprint.inputs.at(1).shape.at(1), blueprint.size("width")));
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    const Tensor real_accepted = discriminator_->forward(inputs.at(0));
    if (!generator_) return {real_accepted};
    const Tensor fake = generator_->forward(inputs.at(1));
    const Tensor fake_rejected = 1 - discriminator_->forward(fake.detach());
    let_judge_learn(false);
    const Tensor fake_accepted = discriminator_->forward(fake);
    let_judge_learn(true);
    return {torch::stack({real_accepted, fake_rejected, fake_accepted}, 1)};
  }

 private:
  void let_judge_learn(bool learns) {
    for (const Tensor& parameter : discriminator_->parameters()) parameter.requires_grad_(learns);
  }

  LayerPtr discriminator_;
  LayerPtr generator_;
};

}  // namespace

NetworkPtr make_dcgan(const Blueprint& blueprint) {
  return std::make_shared<Adversaries>(blueprint);
}

}  // namespace userbench
