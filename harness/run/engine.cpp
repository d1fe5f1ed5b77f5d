#include "run/engine.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "engines/libtorch/abilities.hpp"
#include "engines/onnxruntime/abilities.hpp"
#include "os/console.hpp"
#include "run/python.hpp"
#include "run/set_up.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {
namespace {

constexpr const char* kOnnxRuntimeSetUp = "USERBENCH_SET_UP_ONNXRUNTIME";

/// A worker that reports no abilities is offered every case, and calls some unsupported.
Abilities assumed_abilities() {
  Abilities abilities = libtorch_abilities();
  abilities.loads.emplace_back(kModelNames);
  abilities.completes.clear();
  return abilities;
}

std::optional<WorkspacePlace>& asking_place() {
  static std::optional<WorkspacePlace> current;
  return current;
}

Abilities ask(const Engine& engine) {
  print_status(printable(fmt::format("Asking {} what it can do ...", engine.worker)));
  std::optional<Abilities> answer;
  // A worker that fails here fails its cases too, and those have a log that says why.
  outcome_of([&] {
    RemoteWorker worker(
        {.command = engine.command(), .variables = engine.variables, .workspace = asking_place()},
        "/dev/null", CaseDeadline::for_each_wait(engine.patience_s));
    answer = worker.describe().abilities;
    worker.quit();
  });
  print_status("");
  return answer.value_or(assumed_abilities());
}

std::string onnxruntime_worker() {
  std::string beside = program_folder() / kOnnxRuntimeWorkerName;
  if (is_executable(beside)) return beside;
  static const std::optional<std::string> built =
      run_set_up_script(kOnnxRuntimeSetUp, "the ONNX Runtime engine could not be built");
  return built.value_or(beside);
}

}  // namespace

AskingPlace::AskingPlace(const WorkspacePlace& place) { asking_place() = place; }

AskingPlace::~AskingPlace() { asking_place().reset(); }

Engine Engine::bundled(Kind other) const {
  return {.kind = other, .python = python, .variables = variables};
}

Engine Engine::runner(const Settings& settings) const {
  if (!is_python() || !abilities().exports.contains(settings.backend)) return *this;
  Engine other = bundled(parse_enum<Kind>(abilities().exports.at(settings.backend)).value_or(kind));
  other.has_stand_in = has_stand_in;
  return other;
}

std::string Engine::program() const {
  if (!worker.empty()) return fs::absolute(worker);
  if (runs_in_python()) return find_interpreter(python, variables);
  if (kind == Kind::kCommand) return program_path();
  if (kind == Kind::kOnnxRuntime) return onnxruntime_worker();
  return program_folder() / kWorkerName;
}

std::vector<std::string> Engine::command() const {
  if (runs_in_python()) return {program(), python_engine_folder()};
  return {program()};
}

const Abilities& Engine::abilities() const {
  // A bundled engine's answer is known, which spares every run a start of its runtime.
  if (is_python()) return python_abilities();
  if (kind == Kind::kCommand) return script_abilities();
  if (worker.empty())
    return kind == Kind::kOnnxRuntime ? onnxruntime_abilities() : libtorch_abilities();
  static std::map<std::pair<std::string, Variables>, Abilities> answers;
  const std::pair key(worker, variables);
  if (!answers.contains(key)) answers[key] = ask(*this);
  return answers.at(key);
}

void Engine::require_installed(std::string_view what) const {
  if (!is_executable(program())) throw_needs_full_build(what);
}

const InstalledEngines& InstalledEngines::here() {
  static const InstalledEngines installed{
      .libtorch = is_executable(program_folder() / kWorkerName),
      .onnxruntime = is_executable(program_folder() / kOnnxRuntimeWorkerName) ||
                     !environment_variables()[kOnnxRuntimeSetUp].empty()};
  return installed;
}

void throw_needs_full_build(std::string_view what) {
  throw InputError(
      "{} needs the full build, which has the C++ workers; clone userbench, and run "
      "'scripts/userbench' in place of 'userbench'",
      what);
}

}  // namespace userbench
