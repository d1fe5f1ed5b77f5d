#pragma once

#include <ATen/core/TensorBody.h>

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "library/profiler/script_frames.hpp"
#include "trace/events/modules.hpp"

namespace torch::nn {
class Module;
}
namespace torch::jit {
struct Module;
namespace mobile {
class Module;
}
}  // namespace torch::jit

namespace userbench {

/// What the profiler needs to tell which module an operator belongs to.
struct ModelMap {
  Modules modules;
  /// Maps the address of a torch::nn::Module, or a weight's TensorImpl or StorageImpl, to a module.
  std::unordered_map<std::intptr_t, NameId> owners;
  /// The model's parameters and buffers.
  std::vector<at::Tensor> weights;
  bool is_scripted = false;
  /// The model's own code says which modules each of its kernels belongs to.
  bool marks_kernels = false;
  /// For a lite model, this finds the frames of an operator's debug handle.
  std::function<ScriptFrames(std::int64_t)> frames_of_handle;
  /// These two become the Profile's fields of the same names.
  std::string module_note;
  std::string unknown_module;

  [[nodiscard]] NameId owner_at(std::intptr_t address) const;
  /// The module that owns a weight, or a view of one.
  [[nodiscard]] NameId owner_of(const at::TensorBase& tensor) const;
};

/// `type` replaces the name of the model's own class.
ModelMap map_of(const torch::nn::Module& model, const std::string& type = "");
ModelMap map_of(const torch::jit::Module& model);
ModelMap map_of(const torch::jit::mobile::Module& model);

}  // namespace userbench
