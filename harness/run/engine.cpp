#include "run/engine.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "engines/libtorch/abilities.hpp"
#include "os/console.hpp"
#include "run/python.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {
namespace {

/// A worker that reports no abilities is offered every case, and calls some unsupported.
Abilities assumed_abilities() {
  Abilities abilities = libtorch_abilities();
  abilities.loads.emplace_back(kModelNames);
  abilities.completes.clear();
  return abilities;
}

Abilities ask(const Engine& engine) {
  print_status(printable(fmt::format("Asking {} what it can do ...", engine.worker)));
  std::optional<Abilities> answer;
  // A worker that fails here fails its cases too, and those have a log that says why.
  outcome_of([&] {
    RemoteWorker worker({engine.command(), engine.variables}, "/dev/null",
                        CaseDeadline::for_each_wait(engine.patience_s));
    answer = worker.describe().abilities;
    worker.quit();
  });
  print_status("");
  return answer.value_or(assumed_abilities());
}

}  // namespace

std::string Engine::program() const {
  if (is_python()) return find_interpreter(python, variables);
  return worker.empty() ? program_folder() / kWorkerName : fs::absolute(worker);
}

std::vector<std::string> Engine::command() const {
  if (is_python()) return {program(), python_engine_folder()};
  return {program()};
}

const Abilities& Engine::abilities() const {
  // A bundled engine's answer is known, which spares every run a start of its runtime.
  if (is_python()) return python_abilities();
  if (worker.empty()) return libtorch_abilities();
  static std::map<std::pair<std::string, Variables>, Abilities> answers;
  const std::pair key(worker, variables);
  if (!answers.contains(key)) answers[key] = ask(*this);
  return answers.at(key);
}

void Engine::require_installed() const {
  if (is_executable(program())) return;
  throw InputError("{} is missing; build with LibTorch, or name a worker with --worker", program());
}

}  // namespace userbench
