#include "models/network.hpp"

#include "models/families.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

class FeedForward : public Network {
 public:
  explicit FeedForward(const std::vector<NamedLayer>& layers) {
    for (const auto& [path, layer] : layers) layers_.push_back(attach(path, layer));
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    Tensor x = inputs.at(0);
    for (const LayerPtr& layer : layers_) x = layer->forward(x);
    return {x};
  }

 private:
  std::vector<LayerPtr> layers_;
};

}  // namespace

NetworkPtr make_network(const ModelDefinition& definition, bool training) {
  static const std::map<std::string, NetworkPtr (*)(const Blueprint&)> families{
      {"alexnet", make_alexnet},
      {"bert", make_bert},
      {"cifar_resnet", make_cifar_resnet},
      {"dcgan", make_dcgan},
      {"densenet", make_densenet},
      {"distilbert", make_distilbert},
      {"dlrm", make_dlrm},
      {"gpt2", make_gpt2},
      {"llama", make_llama},
      {"mlp", make_mlp},
      {"mnasnet", make_mnasnet},
      {"mobilenet_v2", make_mobilenet_v2},
      {"mobilenet_v3", make_mobilenet_v3},
      {"nanogpt", make_nanogpt},
      {"resnet", make_resnet},
      {"shufflenet", make_shufflenet},
      {"squeezenet", make_squeezenet},
      {"unet", make_unet},
      {"vgg", make_vgg},
      {"vit", make_vit},
  };
  const auto family = families.find(definition.architecture);
  if (family == families.end())
    throw Unsupported("this worker has no architecture '" + definition.architecture + "'");
  NetworkPtr network = family->second({definition.parameters, definition.inputs, training});
  network->train(training);
  return network;
}

NetworkPtr feed_forward(const std::vector<NamedLayer>& layers, Fan fan) {
  auto network = std::make_shared<FeedForward>(layers);
  redraw_convolutions(*network, fan);
  return network;
}

}  // namespace userbench
