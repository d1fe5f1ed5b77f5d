// The families made of inverted residuals: expand, filter each channel, project.

#include "models/families.hpp"

namespace userbench {
namespace {

struct InvertedShape {
  Size in;
  Size inner;
  Size out;
  Size kernel;
  Size stride;

  [[nodiscard]] ConvShape expand() const { return {in, inner}; }
  [[nodiscard]] ConvShape depthwise() const { return {inner, inner, kernel, stride, inner}; }
  [[nodiscard]] ConvShape project() const { return {inner, out}; }
  [[nodiscard]] bool has_skip() const { return stride == 1 && in == out; }
};

/// Lists each stage's blocks, from the parameters "channels", "layers", "expansions", "kernels" and
/// "strides".
std::vector<std::vector<InvertedShape>> inverted_stages(const Blueprint& blueprint, Size channels) {
  const Sizes& widths = blueprint.sizes("channels");
  std::vector<std::vector<InvertedShape>> stages(widths.size());
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    const auto column = [&](const char* name) { return blueprint.sizes(name)[stage]; };
    for (Size block = 0; block < column("layers"); ++block) {
      const Size in = std::exchange(channels, widths[stage]);
      stages[stage].push_back({in, in * column("expansions"), channels, column("kernels"),
                               block == 0 ? column("strides") : 1});
    }
  }
  return stages;
}

/// Scales each channel by a gate that the whole image sets.
LayerPtr squeeze_and_excite(Size channels, Size squeezed) {
  return named_sequence(
      {{"avgpool",
        stateless("AdaptiveAvgPool2d",
                  [](const Tensor& x) { return torch::adaptive_avg_pool2d(x, {1, 1}); })},
       {"fc1", conv({.in = channels, .out = squeezed, .bias = true})},
       {"activation", relu()},
       {"fc2", conv({.in = squeezed, .out = channels, .bias = true})}},
      [](const Tensor& input, const Tensor& gate) { return torch::hardsigmoid(gate) * input; });
}

}  // namespace

NetworkPtr make_mobilenet_v2(const Blueprint& blueprint) {
  const Size stem = blueprint.size("width");
  const Size hidden = blueprint.size("hidden");
  const SequencePtr features = sequence();
  features->add(sequence(conv_norm({3, stem, 3, 2}, relu6())));
  for (const auto& stage : inverted_stages(blueprint, stem)) {
    for (const InvertedShape& shape : stage) {
      const SequencePtr body = sequence();
      if (shape.inner != shape.in) body->add(sequence(conv_norm(shape.expand(), relu6())));
      body->add(sequence(conv_norm(shape.depthwise(), relu6())));
      body->add(conv_norm(shape.project(), nullptr));
      features->add(residual("conv", body, shape.has_skip()));
    }
  }
  features->add(sequence(conv_norm({blueprint.sizes("channels").back(), hidden}, relu6())));
  return feed_forward(
      {{"features", features},
       {"avgpool", pool_and_flatten()},
       {"classifier", sequence({dropout(0.2), linear(hidden, blueprint.size("classes"))})}});
}

NetworkPtr make_mobilenet_v3(const Blueprint& blueprint) {
  const auto unit = [](const ConvShape& shape, const LayerPtr& activation) {
    return sequence(conv_norm(shape, activation, {.eps = 1e-3, .momentum = 0.01}));
  };
  Size channels = blueprint.size("width");
  const SequencePtr features = sequence();
  features->add(unit({3, channels, 3, 2}, hardswish()));
  for (std::size_t block = 0; block < blueprint.sizes("channels").size(); ++block) {
    const auto column = [&](const char* name) { return blueprint.sizes(name)[block]; };
    const InvertedShape shape{channels, column("expanded"), column("channels"), column("kernels"),
                              column("strides")};
    const auto activation = std::cmp_less(block, blueprint.size("relu_blocks")) ? relu : hardswish;
    const SequencePtr body = sequence();
    if (shape.inner != shape.in) body->add(unit(shape.expand(), activation()));
    body->add(unit(shape.depthwise(), activation()));
    if (column("squeezed") > 0) body->add(squeeze_and_excite(shape.inner, column("squeezed")));
    body->add(unit(shape.project(), nullptr));
    features->add(residual("block", body, shape.has_skip()));
    channels = shape.out;
  }
  const Size hidden = blueprint.size("hidden");
  features->add(unit({channels, 6 * channels}, hardswish()));
  return feed_forward(
      {{"features", features},
       {"avgpool", pool_and_flatten()},
       {"classifier", sequence({linear(6 * channels, hidden), hardswish(), dropout(0.2),
                                linear(hidden, blueprint.size("classes"))})}});
}

NetworkPtr make_mnasnet(const Blueprint& blueprint) {
  const NormOptions norm{.momentum = 3e-4};
  const Size stem = blueprint.size("width");
  const Size hidden = blueprint.size("hidden");
  const SequencePtr layers = sequence(conv_norm({3, stem, 3, 2}, relu(), norm));
  layers->add(conv_norm({stem, stem, 3, 1, stem}, relu(), norm));
  layers->add(conv_norm({stem, stem / 2}, nullptr, norm));
  for (const auto& stage : inverted_stages(blueprint, stem / 2)) {
    const SequencePtr stack = sequence();
    for (const InvertedShape& shape : stage) {
      const SequencePtr body = sequence(conv_norm(shape.expand(), relu(), norm));
      body->add(conv_norm(shape.depthwise(), relu(), norm));
      body->add(conv_norm(shape.project(), nullptr, norm));
      stack->add(residual("layers", body, shape.has_skip()));
    }
    layers->add(stack);
  }
  layers->add(conv_norm({blueprint.sizes("channels").back(), hidden}, relu(), norm));
  return feed_forward(
      {{"layers", layers},
       {"avgpool", pool_and_flatten()},
       {"classifier", sequence({dropout(0.2), linear(hidden, blueprint.size("classes"))})}});
}

}  // namespace userbench
