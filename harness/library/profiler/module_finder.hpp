#pragma once

#include <map>
#include <string>
#include <vector>

#include "library/profiler/model_map.hpp"

namespace userbench {

/// Finds the instance that TorchScript's frames lead to, for one thread.
class ScriptModuleFinder {
 public:
  explicit ScriptModuleFinder(const Modules& modules) : modules_(modules) {}

  /// Frames leave out containers such as ModuleList, so they can fit several instances. It then
  /// picks the one nearest to the owner of a weight that the operator reads, or to the last found.
  NameId find(const ScriptFrames& frames, NameId weight_owner);

  [[nodiscard]] bool has_guessed() const { return has_guessed_; }

 private:
  [[nodiscard]] std::vector<NameId> fitting(const ScriptFrames& frames) const;

  const Modules& modules_;
  std::map<std::string, std::vector<NameId>> known_;
  NameId last_ = kNoId;
  bool has_guessed_ = false;
};

}  // namespace userbench
