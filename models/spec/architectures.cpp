#include "models/spec/architectures.hpp"

namespace userbench {

namespace {

ParameterSpec size(const char* name, std::int64_t fallback = 0) {
  ParameterSpec spec{.name = name};
  spec.fallback = fallback;
  return spec;
}

ParameterSpec list(const char* name, const Sizes& fallback = {}) {
  ParameterSpec spec{.name = name};
  spec.fallback = fallback;
  return spec;
}

ParameterSpec column(const char* name, int lowest = 1) {
  ParameterSpec spec = list(name);
  spec.is_column = true;
  spec.lowest = lowest;
  return spec;
}

ParameterSpec word(const char* name, const std::vector<std::string>& choices) {
  ParameterSpec spec{.name = name, .choices = choices};
  spec.fallback = choices.front();
  return spec;
}

ParameterSpec number(const char* name, double fallback) {
  ParameterSpec spec{.name = name};
  spec.fallback = fallback;
  return spec;
}

ParameterSpec classes() { return size("classes", 1000); }

std::vector<ParameterSpec> inverted_residuals() {
  return {size("width"),     column("channels"), column("layers"), column("expansions"),
          column("kernels"), column("strides"),  size("hidden"),   classes()};
}

std::vector<ParameterSpec> transformer(std::vector<ParameterSpec> own) {
  own.insert(own.begin(), {size("layers"), size("width"), size("heads"), size("hidden")});
  return own;
}

}  // namespace

std::span<const Architecture> architectures() {
  static const std::vector<Architecture> all{
      {"alexnet", {4}, {list("channels"), size("hidden"), classes()}},
      {"bert", {2}, transformer({size("vocabulary"), size("positions")})},
      {"cifar_resnet", {4}, {column("channels"), column("layers"), classes()}},
      {"dcgan", {4, 4}, {size("width")}},
      {"densenet", {4}, {size("width"), size("growth"), list("layers"), classes()}},
      {"distilbert", {2}, transformer({size("vocabulary"), size("positions")})},
      {"dlrm", {2, 3}, {size("rows"), list("bottom"), list("top")}},
      {"gpt2", {2}, transformer({size("vocabulary"), size("positions")})},
      {"llama",
       {2},
       transformer({size("kv_heads"), size("vocabulary"), size("positions"),
                    word("head", {"tied", "separate"}), number("norm_eps", 1e-5),
                    number("rope_theta", 10'000), number("rope_factor", 1), number("rope_low", 1),
                    number("rope_high", 4), size("rope_positions", 8192)})},
      {"mlp", {2}, {list("hidden"), classes()}},
      {"mnasnet", {4}, inverted_residuals()},
      {"mobilenet_v2", {4}, inverted_residuals()},
      {"mobilenet_v3",
       {4},
       {size("width"), column("channels"), column("expanded"), column("squeezed", 0),
        column("kernels"), column("strides"), size("relu_blocks"), size("hidden"), classes()}},
      {"nanogpt", {2}, transformer({size("vocabulary"), size("positions"), size("generate")})},
      {"resnet",
       {4},
       {word("block", {"basic", "bottleneck"}), list("layers", {2, 2, 2, 2}), size("width", 64),
        size("groups", 1), size("width_per_group", 64), classes()}},
      {"shufflenet",
       {4},
       {size("width"), column("channels"), column("layers"), size("hidden"), classes()}},
      {"squeezenet", {4}, {size("width"), column("squeeze"), column("expand"), classes()}},
      {"unet", {4}, {list("channels"), classes()}},
      {"vgg", {4}, {column("channels"), column("layers"), size("hidden"), classes()}},
      {"vit", {4}, transformer({size("patch"), classes()})},
  };
  return all;
}

}  // namespace userbench
