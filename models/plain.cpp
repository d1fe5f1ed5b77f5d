// These families are stacks of layers with no branches.

#include "models/families.hpp"

namespace userbench {

NetworkPtr make_alexnet(const Blueprint& blueprint) {
  const Sizes& widths = blueprint.sizes("channels");
  const SequencePtr features = sequence(
      {conv(
           {.in = 3, .out = widths.front(), .kernel = 11, .stride = 4, .bias = true, .padding = 2}),
       relu(), max_pool(3, 2)});
  for (std::size_t i = 1; i < widths.size(); ++i) {
    features->add(
        conv({.in = widths[i - 1], .out = widths[i], .kernel = i == 1 ? 5 : 3, .bias = true}));
    features->add(relu());
    if (i == 1 || i + 1 == widths.size()) features->add(max_pool(3, 2));
  }
  const Size hidden = blueprint.size("hidden");
  return feed_forward(
      {{"features", features},
       {"avgpool", pool_and_flatten(6)},
       {"classifier",
        sequence({dropout(0.5), linear(widths.back() * 6 * 6, hidden), relu(), dropout(0.5),
                  linear(hidden, hidden), relu(), linear(hidden, blueprint.size("classes"))})}});
}

NetworkPtr make_vgg(const Blueprint& blueprint) {
  const Sizes& widths = blueprint.sizes("channels");
  const SequencePtr features = sequence();
  Size channels = 3;
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    for (Size layer = 0; layer < blueprint.sizes("layers")[stage]; ++layer) {
      features->add(conv({.in = std::exchange(channels, widths[stage]),
                          .out = widths[stage],
                          .kernel = 3,
                          .bias = true}));
      features->add(relu());
    }
    features->add(max_pool(2, 2));
  }
  const Size hidden = blueprint.size("hidden");
  return feed_forward(
      {{"features", features},
       {"avgpool", pool_and_flatten(7)},
       {"classifier",
        sequence({linear(channels * 7 * 7, hidden), relu(), dropout(0.5), linear(hidden, hidden),
                  relu(), dropout(0.5), linear(hidden, blueprint.size("classes"))})}});
}

NetworkPtr make_mlp(const Blueprint& blueprint) {
  Sizes widths = blueprint.sizes("hidden");
  widths.insert(widths.begin(), blueprint.inputs.at(0).shape.back());
  widths.push_back(blueprint.size("classes"));
  return feed_forward({{"layers", perceptron(widths, false)}});
}

}  // namespace userbench
