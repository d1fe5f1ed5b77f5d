#include "models/spec/architectures.hpp"

namespace userbench {

std::span<const Architecture> architectures() {
  const auto size = [](const char* name) { return ParameterSpec{name, 0}; };
  const auto list = [](const char* name) { return ParameterSpec{name, Sizes{}}; };
  const auto column = [](const char* name) {
    return ParameterSpec{.name = name, .fallback = Sizes{}, .is_column = true};
  };
  const ParameterSpec classes{"classes", 1000};
  const auto inverted_residuals = [&] {
    return std::vector{
        size("width"),     column("channels"), column("layers"), column("expansions"),
        column("kernels"), column("strides"),  size("hidden"),   classes};
  };
  const auto transformer = [&](std::vector<ParameterSpec> own) {
    own.insert(own.begin(), {size("layers"), size("width"), size("heads"), size("hidden")});
    return own;
  };
  static const std::vector<Architecture> all{
      {"alexnet", {4}, {list("channels"), size("hidden"), classes}},
      {"bert", {2}, transformer({size("vocabulary"), size("positions")})},
      {"cifar_resnet", {4}, {column("channels"), column("layers"), classes}},
      {"dcgan", {4, 4}, {size("width")}},
      {"densenet", {4}, {size("width"), size("growth"), list("layers"), classes}},
      {"distilbert", {2}, transformer({size("vocabulary"), size("positions")})},
      {"dlrm", {2, 3}, {size("rows"), list("bottom"), list("top")}},
      {"gpt2", {2}, transformer({size("vocabulary"), size("positions")})},
      {"mlp", {2}, {list("hidden"), classes}},
      {"mnasnet", {4}, inverted_residuals()},
      {"mobilenet_v2", {4}, inverted_residuals()},
      {"mobilenet_v3",
       {4},
       {size("width"),
        column("channels"),
        column("expanded"),
        {.name = "squeezed", .fallback = Sizes{}, .is_column = true, .lowest = 0},
        column("kernels"),
        column("strides"),
        size("relu_blocks"),
        size("hidden"),
        classes}},
      {"nanogpt", {2}, transformer({size("vocabulary"), size("positions"), size("generate")})},
      {"resnet",
       {4},
       {{"block", "basic", {"basic", "bottleneck"}},
        {"layers", Sizes{2, 2, 2, 2}},
        {"width", 64},
        {"groups", 1},
        {"width_per_group", 64},
        classes}},
      {"shufflenet",
       {4},
       {size("width"), column("channels"), column("layers"), size("hidden"), classes}},
      {"squeezenet", {4}, {size("width"), column("squeeze"), column("expand"), classes}},
      {"unet", {4}, {list("channels"), classes}},
      {"vgg", {4}, {column("channels"), column("layers"), size("hidden"), classes}},
      {"vit", {4}, transformer({size("patch"), classes})},
  };
  return all;
}

}  // namespace userbench
