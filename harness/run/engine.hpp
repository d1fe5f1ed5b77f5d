#pragma once

#include "base/enum_names.hpp"
#include "base/json_fwd.hpp"
#include "os/process/process.hpp"
#include "protocol/abilities.hpp"

namespace userbench {

/// The worker program that runs a case.
struct Engine {
  enum class Kind : std::uint8_t { kLibtorch, kPython };

  /// Which of the engines that come with userbench it is, unless --worker gave the path of another.
  Kind kind = Kind::kLibtorch;
  std::string worker;
  /// The interpreter that --python gave.
  std::string python;
  /// The variables of --env.
  Variables variables;
  /// How long the worker may take to say what it can do.
  double patience_s = 60;

  [[nodiscard]] bool is_python() const { return worker.empty() && kind == Kind::kPython; }
  /// For the Python engine this is the interpreter, which is looked for on the first call.
  [[nodiscard]] std::string program() const;
  /// Returns the program and the arguments that make it this engine.
  [[nodiscard]] std::vector<std::string> command() const;

  /// Another worker is started once to ask it, so call this only when the answer matters.
  [[nodiscard]] const Abilities& abilities() const;

  /// Throws an InputError when there is no such program, as in a build without LibTorch.
  void require_installed() const;

  JSON_MEMBERS(kind, worker, python, variables)
};

constexpr EnumNames<Engine::Kind, 2> names_of(Engine::Kind) {
  return {{"libtorch", "python"}, Engine::Kind::kLibtorch};
}

}  // namespace userbench
