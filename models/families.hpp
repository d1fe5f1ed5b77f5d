#pragma once

#include "models/network.hpp"

// There is one of these functions for each entry of architectures().
namespace userbench {

/// ResNet draws its weights in torchvision's order, so the same seed gives the same weights.
NetworkPtr make_resnet(const Blueprint& blueprint);
NetworkPtr make_cifar_resnet(const Blueprint& blueprint);

NetworkPtr make_alexnet(const Blueprint& blueprint);
NetworkPtr make_vgg(const Blueprint& blueprint);
NetworkPtr make_squeezenet(const Blueprint& blueprint);
NetworkPtr make_densenet(const Blueprint& blueprint);

NetworkPtr make_mobilenet_v2(const Blueprint& blueprint);
NetworkPtr make_mobilenet_v3(const Blueprint& blueprint);
NetworkPtr make_mnasnet(const Blueprint& blueprint);
NetworkPtr make_shufflenet(const Blueprint& blueprint);

NetworkPtr make_vit(const Blueprint& blueprint);
NetworkPtr make_bert(const Blueprint& blueprint);
NetworkPtr make_distilbert(const Blueprint& blueprint);
NetworkPtr make_gpt2(const Blueprint& blueprint);
NetworkPtr make_llama(const Blueprint& blueprint);
NetworkPtr make_nanogpt(const Blueprint& blueprint);

NetworkPtr make_dcgan(const Blueprint& blueprint);
NetworkPtr make_dlrm(const Blueprint& blueprint);
NetworkPtr make_unet(const Blueprint& blueprint);
NetworkPtr make_mlp(const Blueprint& blueprint);

}  // namespace userbench
