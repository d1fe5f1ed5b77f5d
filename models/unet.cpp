#include "models/families.hpp"

namespace userbench {
namespace {

LayerPtr double_conv(Size in, Size middle, Size out) {
  const SequencePtr layers =
      sequence(conv_norm({.in = in, .out = middle, .kernel = 3, .bias = true}, relu()));
  layers->add(conv_norm({.in = middle, .out = out, .kernel = 3, .bias = true}, relu()));
  return named_sequence({{"double_conv", layers}});
}

/// Doubles the height and width of `x`, and pads it to the size of `like`, which may be odd.
Tensor enlarge(const Tensor& x, const Tensor& like) {
  const Tensor doubled =
      torch::upsample_bilinear2d(x, {2 * x.size(2), 2 * x.size(3)}, /*align_corners=*/true);
  return torch::constant_pad_nd(
      doubled, {0, like.size(3) - doubled.size(3), 0, like.size(2) - doubled.size(2)});
}

/// Gives each pixel's logits, and in eval also its class, one-hot.
class UNet : public Network {
 public:
  explicit UNet(const Blueprint& blueprint) {
    const Sizes& widths = blueprint.sizes("channels");
    downs_.push_back(attach("inc", double_conv(3, widths.front(), widths.front())));
    for (std::size_t level = 1; level < widths.size(); ++level) {
      const LayerPtr down =
          sequence({max_pool(2, 2), double_conv(widths[level - 1], widths[level], widths[level])});
      downs_.push_back(attach("down" + std::to_string(level) + ".maxpool_conv", down));
    }
    Size channels = widths.back();
    for (std::size_t level = widths.size() - 1; level > 0; --level) {
      const Size joined = channels + widths[level - 1];
      channels = widths[level > 1 ? level - 2 : 0];
      ups_.emplace_back(attach("up" + std::to_string(ups_.size() + 1) + ".conv",
                               double_conv(joined, joined / 2, channels)));
    }
    scores_ =
        attach("outc.conv", conv({.in = channels, .out = blueprint.size("classes"), .bias = true}));
    redraw_convolutions(*this);
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    std::vector<Tensor> skipped;
    Tensor x = inputs.at(0);
    for (const LayerPtr& down : downs_) x = skipped.emplace_back(down->forward(x));
    for (const LayerPtr& up : ups_) {
      skipped.pop_back();
      x = up->forward(torch::cat({skipped.back(), enlarge(x, skipped.back())}, 1));
    }
    x = scores_->forward(x);
    if (is_training()) return {x};
    return {x, torch::one_hot(x.argmax(1), x.size(1))};
  }

 private:
  std::vector<LayerPtr> downs_;
  std::vector<LayerPtr> ups_;
  LayerPtr scores_;
};

}  // namespace

NetworkPtr make_unet(const Blueprint& blueprint) { return std::make_shared<UNet>(blueprint); }

}  // namespace userbench
