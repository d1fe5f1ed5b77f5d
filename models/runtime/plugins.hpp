#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/runtime/model.hpp"

namespace userbench {

/// Libraries of models and operators. They stay loaded for the life of the process.
class Plugins {
 public:
  /// Throws, before running any of its code, for one that says it is for another LibTorch.
  explicit Plugins(const std::vector<std::string>& files);

  [[nodiscard]] std::unique_ptr<Model> make_model(const std::string& name, bool training) const;
  /// From the first that has it, or null.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  std::vector<void*> libraries_;
};

}  // namespace userbench
