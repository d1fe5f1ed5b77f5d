#include "models/families.hpp"

namespace userbench {
namespace {

/// Appends `growth` channels to its input.
LayerPtr dense_layer(Size in, Size growth) {
  const Size inner = 4 * growth;
  return named_sequence(
      {{"norm1", batch_norm(in)},
       {"relu1", relu()},
       {"conv1", conv({in, inner})},
       {"norm2", batch_norm(inner)},
       {"relu2", relu()},
       {"conv2", conv({inner, growth, 3})}},
      [](const Tensor& input, const Tensor& output) { return torch::cat({input, output}, 1); });
}

/// Halves the channels and the image.
LayerPtr transition(Size in) {
  return named_sequence({{"norm", batch_norm(in)},
                         {"relu", relu()},
                         {"conv", conv({in, in / 2})},
                         {"pool", stateless("AvgPool2d", [](const Tensor& x) {
                            return torch::avg_pool2d(x, {2, 2});
                          })}});
}

}  // namespace

NetworkPtr make_densenet(const Blueprint& blueprint) {
  Size channels = blueprint.size("width");
  const Size growth = blueprint.size("growth");
  const SequencePtr features = named_sequence({{"conv0", conv({3, channels, 7, 2})},
                                               {"norm0", batch_norm(channels)},
                                               {"relu0", relu()},
                                               {"pool0", max_pool(3, 2, 1)}});
  const Sizes& depths = blueprint.sizes("layers");
  for (std::size_t stage = 1; stage <= depths.size(); ++stage) {
    const SequencePtr block = sequence();
    for (Size layer = 1; layer <= depths[stage - 1]; ++layer, channels += growth)
      block->add("denselayer" + std::to_string(layer), dense_layer(channels, growth));
    features->add("denseblock" + std::to_string(stage), block);
    if (stage == depths.size()) break;
    features->add("transition" + std::to_string(stage), transition(channels));
    channels /= 2;
  }
  features->add("norm5", batch_norm(channels));
  return feed_forward({{"features", features},
                       {"relu", relu()},
                       {"avgpool", pool_and_flatten()},
                       {"classifier", linear(channels, blueprint.size("classes"))}});
}

}  // namespace userbench
