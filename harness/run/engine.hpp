#pragma once

#include "base/enum_names.hpp"
#include "base/json_fwd.hpp"
#include "os/process/process.hpp"
#include "protocol/abilities.hpp"
#include "results/settings.hpp"
#include "run/workers/launch.hpp"

namespace userbench {

/// The worker program that loads a case's model.
struct Engine {
  enum class Kind : std::uint8_t { kLibtorch, kPython, kOnnxRuntime };

  /// Which of the engines that come with userbench it is, unless --worker gave the path of another.
  Kind kind = Kind::kLibtorch;
  /// The kind that --engine asked for.
  std::optional<Kind> named;
  std::string worker;
  /// The interpreter that --python gave.
  std::string python;
  /// The variables of --env.
  Variables variables;
  /// How long the worker may take to say what it can do.
  double patience_s = 60;

  [[nodiscard]] bool is_python() const { return worker.empty() && kind == Kind::kPython; }
  /// Returns one of the engines that come with userbench, with the same interpreter and variables.
  [[nodiscard]] Engine bundled(Kind other) const;
  /// Returns the engine that runs the steps. That is another one if this one only exports the model
  /// for the backend of the settings.
  [[nodiscard]] Engine runner(const Settings& settings) const;

  /// For the Python engine this is the interpreter, which is looked for on the first call.
  [[nodiscard]] std::string program() const;
  /// Returns the program and the arguments that make it this engine.
  [[nodiscard]] std::vector<std::string> command() const;

  /// Another worker is started once to ask it, so call this only when the answer matters.
  [[nodiscard]] const Abilities& abilities() const;

  /// Throws an InputError when there is no such program, as in a build without LibTorch.
  void require_installed() const;

  JSON_MEMBERS(kind, named, worker, python, variables)
};

/// While this lives, a worker that is asked for its abilities runs in that workspace.
class AskingPlace : NonCopyable {
 public:
  explicit AskingPlace(const WorkspacePlace& place);
  ~AskingPlace();
};

constexpr EnumNames<Engine::Kind, 3> names_of(Engine::Kind) {
  return {{"libtorch", "python", "onnxruntime"}, Engine::Kind::kLibtorch};
}

}  // namespace userbench
