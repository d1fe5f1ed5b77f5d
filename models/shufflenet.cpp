#include "models/families.hpp"

namespace userbench {
namespace {

/// Works on half of the channels, or on two copies of them when it shrinks the image, and then
/// interleaves the two halves.
class ShuffleUnit : public Layer {
 public:
  ShuffleUnit(Size in, Size out, bool shrinks) : Layer("ShuffleUnit") {
    const Size half = out / 2;
    const Size stride = shrinks ? 2 : 1;
    if (shrinks) {
      side_ = attach("branch1", sequence(conv_norm({in, in, 3, stride, in}, nullptr)));
      side_->add(conv_norm({in, half}, relu()));
    }
    main_ = attach("branch2", sequence(conv_norm({shrinks ? in : half, half}, relu())));
    main_->add(conv_norm({half, half, 3, stride, half}, nullptr));
    main_->add(conv_norm({half, half}, relu()));
  }

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    std::vector<Tensor> halves =
        side_ ? std::vector{side_->forward(input), input} : input.chunk(2, 1);
    halves[1] = main_->forward(halves[1]);
    return torch::stack(halves, 2).flatten(1, 2);
  }

 private:
  SequencePtr side_;
  SequencePtr main_;
};

}  // namespace

NetworkPtr make_shufflenet(const Blueprint& blueprint) {
  Size channels = blueprint.size("width");
  std::vector<NamedLayer> layers{{"conv1", sequence(conv_norm({3, channels, 3, 2}, relu()))},
                                 {"maxpool", max_pool(3, 2, 1)}};
  const Sizes& widths = blueprint.sizes("channels");
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    const SequencePtr units = sequence();
    for (Size unit = 0; unit < blueprint.sizes("layers")[stage]; ++unit) {
      units->add(std::make_shared<ShuffleUnit>(std::exchange(channels, widths[stage]),
                                               widths[stage], unit == 0));
    }
    layers.push_back({"stage" + std::to_string(stage + 2), units});
  }
  const Size hidden = blueprint.size("hidden");
  layers.insert(layers.end(), {{"conv5", sequence(conv_norm({channels, hidden}, relu()))},
                               {"avgpool", pool_and_flatten()},
                               {"fc", linear(hidden, blueprint.size("classes"))}});
  return feed_forward(layers);
}

}  // namespace userbench
