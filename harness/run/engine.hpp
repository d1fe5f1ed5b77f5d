#pragma once

#include "base/json_fwd.hpp"
#include "os/process/process.hpp"
#include "protocol/abilities.hpp"

namespace userbench {

/// The worker program that runs a case.
struct Engine {
  /// The path that --worker gave. It is empty for the LibTorch engine that comes with userbench.
  std::string worker;
  /// The variables of --env.
  Variables variables;
  /// How long the worker may take to say what it can do.
  double patience_s = 60;

  [[nodiscard]] std::string program() const;

  /// Another worker is started once to ask it, so call this only when the answer matters.
  [[nodiscard]] const Abilities& abilities() const;

  /// Throws an InputError when there is no such program, as in a build without LibTorch.
  void require_installed() const;

  JSON_MEMBERS(worker, variables)
};

}  // namespace userbench
