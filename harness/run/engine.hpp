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
  enum class Kind : std::uint8_t { kLibtorch, kPython, kOnnxRuntime, kCommand };

  /// Which of the engines that come with userbench it is, unless --worker gave the path of another.
  Kind kind = Kind::kLibtorch;
  /// The kind that --engine asked for.
  std::optional<Kind> named;
  /// The Python engine runs the model's file or export, in place of the C++ worker for that kind.
  bool has_stand_in = false;
  std::string worker;
  /// The interpreter that --python gave.
  std::string python;
  /// The variables of --env.
  Variables variables;
  /// How long the worker may take to say what it can do.
  double patience_s = 60;

  [[nodiscard]] bool is_python() const { return worker.empty() && kind == Kind::kPython; }
  [[nodiscard]] bool runs_in_python() const { return is_python() || has_stand_in; }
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

  /// Throws an InputError when there is no such program, as in the wheel. `what` needs it.
  void require_installed(std::string_view what) const;

  JSON_MEMBERS(kind, named, has_stand_in, worker, python, variables)
};

/// Which of the C++ workers this userbench has, or can build when they are first needed.
struct InstalledEngines {
  bool libtorch = false;
  bool onnxruntime = false;

  static const InstalledEngines& here();
  [[nodiscard]] bool has(Engine::Kind kind) const {
    return kind == Engine::Kind::kPython ||
           (kind == Engine::Kind::kLibtorch ? libtorch : onnxruntime);
  }
};

/// Throws an InputError which says that `what` needs the C++ workers, and how to get them.
[[noreturn]] void throw_needs_full_build(std::string_view what);

/// While this lives, a worker that is asked for its abilities runs in that workspace.
class AskingPlace : NonCopyable {
 public:
  explicit AskingPlace(const WorkspacePlace& place);
  ~AskingPlace();
};

constexpr EnumNames<Engine::Kind, 4> names_of(Engine::Kind) {
  return {{"libtorch", "python", "onnxruntime", "command"}, Engine::Kind::kLibtorch};
}

}  // namespace userbench
