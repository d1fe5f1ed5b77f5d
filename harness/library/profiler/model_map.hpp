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

/// What the profiler needs to tell whose an operator is.
struct ModelMap {
  Modules modules;
  /// By the address of a torch::nn::Module, or of a weight's TensorImpl or StorageImpl.
  std::unordered_map<std::intptr_t, NameId> owners;
  /// Parameters and buffers.
  std::vector<at::Tensor> weights;
  bool is_scripted = false;
  /// For a lite model, from an operator's debug handle.
  std::function<ScriptFrames(std::int64_t)> frames_of_handle;
  /// As in a Profile.
  std::string module_note;
  std::string unknown_module;

  [[nodiscard]] NameId owner_at(std::intptr_t address) const;
  /// Of a weight, or of a view of one.
  [[nodiscard]] NameId owner_of(const at::TensorBase& tensor) const;
};

/// `type` replaces the name of the model's own class.
ModelMap map_of(const torch::nn::Module& model, const std::string& type = "");
ModelMap map_of(const torch::jit::Module& model);
ModelMap map_of(const torch::jit::mobile::Module& model);

}  // namespace userbench
