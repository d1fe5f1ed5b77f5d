#pragma once

#include "models/network.hpp"

namespace userbench {

/// ResNet and ResNeXt. Parameter names are torchvision's, and so is the order of random draws:
/// the same seed gives the same weights.
std::shared_ptr<Network> make_resnet(const Parameters& parameters);

}  // namespace userbench
