#include "models/spec/architectures.hpp"

namespace userbench {

std::span<const Architecture> architectures() {
  static const std::vector<Architecture> all{
      {"resnet",
       {{"block", "basic", {"basic", "bottleneck"}},
        {"layers", Sizes{2, 2, 2, 2}},
        {"width", 64},
        {"groups", 1},
        {"width_per_group", 64},
        {"classes", 1000}}},
  };
  return all;
}

}  // namespace userbench
