#include "models/families.hpp"

namespace userbench {
namespace {

/// A branch added to the input, or to a projection of it that has the branch's shape.
class ResidualBlock : public Layer {
 public:
  ResidualBlock(const std::string& type, const std::vector<NamedLayer>& branch,
                const LayerPtr& projection)
      : Layer(type) {
    for (const auto& [path, layer] : branch) branch_.push_back(attach(path, layer));
    if (projection) projection_ = attach("downsample", projection);
  }

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    Tensor x = input;
    for (const LayerPtr& layer : branch_) x = layer->forward(x);
    return x.add_(projection_ ? projection_->forward(input) : input).relu_();
  }

 private:
  std::vector<LayerPtr> branch_;
  LayerPtr projection_;
};

std::vector<ConvShape> branch_shapes(const Blueprint& blueprint, Size in, Size planes,
                                     Size stride) {
  if (blueprint.word("block") == "basic") return {{in, planes, 3, stride}, {planes, planes, 3}};
  const Size groups = blueprint.size("groups");
  const Size inner = planes * blueprint.size("width_per_group") / 64 * groups;
  return {{in, inner}, {inner, inner, 3, stride, groups}, {inner, planes * 4}};
}

LayerPtr imagenet_block(const std::vector<ConvShape>& shapes, Size stride) {
  const Size in = shapes.front().in;
  const Size out = shapes.back().out;
  const LayerPtr projection =
      stride == 1 && in == out ? nullptr : sequence(conv_norm({in, out, 1, stride}, nullptr));
  std::vector<NamedLayer> branch;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const std::string number = std::to_string(i + 1);
    branch.insert(branch.end(),
                  {{"conv" + number, conv(shapes[i])}, {"bn" + number, batch_norm(shapes[i].out)}});
    if (i + 1 < shapes.size()) branch.push_back({"relu" + number, relu()});
  }
  return std::make_shared<ResidualBlock>(shapes.size() == 2 ? "BasicBlock" : "Bottleneck", branch,
                                         projection);
}

}  // namespace

NetworkPtr make_resnet(const Blueprint& blueprint) {
  Size planes = blueprint.size("width");
  Size channels = planes;
  std::vector<NamedLayer> layers{{"conv1", conv({3, channels, 7, 2})},
                                 {"bn1", batch_norm(channels)},
                                 {"relu", relu()},
                                 {"maxpool", max_pool(3, 2, 1)}};
  int stages = 0;
  for (const Size blocks : blueprint.sizes("layers")) {
    const SequencePtr stage = sequence();
    for (Size block = 0; block < blocks; ++block) {
      const Size stride = block == 0 && stages > 0 ? 2 : 1;
      const std::vector<ConvShape> shapes = branch_shapes(blueprint, channels, planes, stride);
      stage->add(imagenet_block(shapes, stride));
      channels = shapes.back().out;
    }
    layers.push_back({"layer" + std::to_string(++stages), stage});
    planes *= 2;
  }
  layers.insert(layers.end(), {{"avgpool", pool_and_flatten()},
                               {"fc", linear(channels, blueprint.size("classes"))}});
  return feed_forward(layers, Fan::kOut);
}

NetworkPtr make_cifar_resnet(const Blueprint& blueprint) {
  const Sizes& widths = blueprint.sizes("channels");
  Size channels = widths.front();
  const LayerPtr stem = sequence(conv_norm({3, channels, 3}, relu()));
  const SequencePtr blocks = sequence();
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    for (Size block = 0; block < blueprint.sizes("layers")[stage]; ++block) {
      const bool shrinks = block == 0 && stage > 0;
      const Size in = std::exchange(channels, widths[stage]);
      const SequencePtr branch = sequence(conv_norm({in, channels, 3, shrinks ? 2 : 1}, relu()));
      branch->add(conv_norm({channels, channels, 3}, nullptr));
      blocks->add(std::make_shared<ResidualBlock>(
          "ResNetBlock", std::vector<NamedLayer>{{"net", branch}},
          shrinks ? conv({.in = in, .out = channels, .stride = 2, .bias = true}) : nullptr));
    }
  }
  return feed_forward({{"input_net", stem},
                       {"blocks", blocks},
                       {"output_net.0", pool_and_flatten()},
                       {"output_net.2", linear(channels, blueprint.size("classes"))}});
}

}  // namespace userbench
