#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "userbench/module_scope.hpp"

namespace userbench {

using torch::Tensor;

/// A module that can hold children under dotted paths, so that parameters can be named as in the
/// Python model that they mirror without copying its classes.
class Container : public torch::nn::Module {
 public:
  using Module::Module;

  template <class Child>
  std::shared_ptr<Child> attach(const std::string& path, std::shared_ptr<Child> child) {
    const auto [parent, name] = make_way_to(path);
    return parent->register_module(name, std::move(child));
  }

  Tensor attach(const std::string& path, Tensor parameter);

 private:
  std::pair<Module*, std::string> make_way_to(const std::string& path);
};

/// A module from one tensor to another. Each `forward` opens a ModuleScope.
class Layer : public Container {
 public:
  using Container::Container;
  virtual Tensor forward(const Tensor& input) = 0;
};

using LayerPtr = std::shared_ptr<Layer>;

/// Runs its layers in order. Layers without a name are numbered from 0.
class Sequence : public Layer {
 public:
  /// Joins the sequence's input and output, as a skip connection does.
  using Merge = std::function<Tensor(const Tensor& input, const Tensor& output)>;

  explicit Sequence(Merge merge = {}) : Layer("Sequential"), merge_(std::move(merge)) {}

  void add(const LayerPtr& layer) { add(std::to_string(layers_.size()), layer); }
  void add(const std::string& path, const LayerPtr& layer) {
    layers_.push_back(attach(path, layer));
  }
  void add(const std::vector<LayerPtr>& layers);
  [[nodiscard]] bool empty() const { return layers_.empty(); }

  Tensor forward(const Tensor& input) override;

 private:
  Merge merge_;
  std::vector<LayerPtr> layers_;
};

using SequencePtr = std::shared_ptr<Sequence>;

struct NamedLayer {
  std::string path;
  LayerPtr layer;
};

SequencePtr sequence(const std::vector<LayerPtr>& layers = {});
SequencePtr named_sequence(const std::vector<NamedLayer>& layers, Sequence::Merge merge = {});

/// Wraps `body` under the name `path`, and adds the input to its output if `has_skip`.
SequencePtr residual(const std::string& path, const LayerPtr& body, bool has_skip);

}  // namespace userbench
