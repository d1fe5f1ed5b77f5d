#include "models/layer.hpp"

namespace userbench {

Tensor Container::attach(const std::string& path, Tensor parameter) {
  const auto [parent, name] = make_way_to(path);
  return parent->register_parameter(name, std::move(parameter));
}

std::pair<torch::nn::Module*, std::string> Container::make_way_to(const std::string& path) {
  Module* parent = this;
  std::size_t start = 0;
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', start)) {
    const std::string name = path.substr(start, dot - start);
    if (!parent->named_children().contains(name))
      parent->register_module(name, std::make_shared<Module>("Module"));
    parent = parent->named_children()[name].get();
    start = dot + 1;
  }
  return {parent, path.substr(start)};
}

void Sequence::add(const std::vector<LayerPtr>& layers) {
  for (const LayerPtr& layer : layers) add(layer);
}

Tensor Sequence::forward(const Tensor& input) {
  const ModuleScope scope(*this);
  Tensor x = input;
  for (const LayerPtr& layer : layers_) x = layer->forward(x);
  return merge_ ? merge_(input, x) : x;
}

SequencePtr sequence(const std::vector<LayerPtr>& layers) {
  auto made = std::make_shared<Sequence>();
  made->add(layers);
  return made;
}

SequencePtr named_sequence(const std::vector<NamedLayer>& layers, Sequence::Merge merge) {
  auto made = std::make_shared<Sequence>(std::move(merge));
  for (const auto& [path, layer] : layers) made->add(path, layer);
  return made;
}

SequencePtr residual(const std::string& path, const LayerPtr& body, bool has_skip) {
  const Sequence::Merge add = [](const Tensor& input, const Tensor& output) {
    return input + output;
  };
  return named_sequence({{path, body}}, has_skip ? add : nullptr);
}

}  // namespace userbench
