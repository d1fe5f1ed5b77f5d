#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/runtime/model.hpp"

namespace userbench {

/// Libraries of models and operators. They stay loaded for the life of the process.
class Plugins {
 public:
  /// Throws, before running any of a library's code, if it is marked as built for another LibTorch.
  explicit Plugins(const std::vector<std::string>& files);

  [[nodiscard]] std::unique_ptr<Model> make_model(const std::string& name, bool training) const;
  /// The symbol from the first library that has it, or null.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  std::vector<void*> libraries_;
};

}  // namespace userbench
