#include "models/families.hpp"

namespace userbench {
namespace {

class Fire : public Layer {
 public:
  Fire(Size in, Size squeezed, Size expanded)
      : Layer("Fire"),
        squeeze_(attach("squeeze", conv({.in = in, .out = squeezed, .bias = true}))),
        narrow_(attach("expand1x1", conv({.in = squeezed, .out = expanded, .bias = true}))),
        wide_(attach("expand3x3",
                     conv({.in = squeezed, .out = expanded, .kernel = 3, .bias = true}))) {}

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    const Tensor x = squeeze_->forward(input).relu_();
    return torch::cat({narrow_->forward(x).relu_(), wide_->forward(x).relu_()}, 1);
  }

 private:
  LayerPtr squeeze_;
  LayerPtr narrow_;
  LayerPtr wide_;
};

}  // namespace

NetworkPtr make_squeezenet(const Blueprint& blueprint) {
  Size channels = blueprint.size("width");
  const SequencePtr features = sequence(
      {conv({.in = 3, .out = channels, .kernel = 3, .stride = 2, .bias = true, .padding = 0}),
       relu()});
  const Sizes& expanded = blueprint.sizes("expand");
  for (std::size_t i = 0; i < expanded.size(); ++i) {
    if (i == 0 || i == 2 || i == 4) features->add(max_pool(3, 2, 0, /*round_up=*/true));
    features->add(std::make_shared<Fire>(channels, blueprint.sizes("squeeze")[i], expanded[i]));
    channels = 2 * expanded[i];
  }
  const LayerPtr scores = conv({.in = channels, .out = blueprint.size("classes"), .bias = true});
  return feed_forward(
      {{"features", features},
       {"classifier", sequence({dropout(0.5), scores, relu(), pool_and_flatten()})}});
}

}  // namespace userbench
