#include "run/python.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "results/settings.hpp"
#include "run/set_up.hpp"

namespace userbench {
namespace {

/// Importing PyTorch takes seconds, so this only looks for it.
bool has_pytorch(const std::string& interpreter, const Variables& variables) {
  const char* check = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))";
  return run_program({interpreter, "-c", check}, "", variables).succeeded;
}

/// A name without a slash is looked for on the worker's PATH, which --env may have changed.
std::optional<std::string> locate(const std::string& program, const std::string& search_path) {
  const bool is_path = program.find('/') != std::string::npos;
  for (const std::string& folder :
       is_path ? std::vector<std::string>{"."} : split(search_path, ':'))
    if (const fs::path path = fs::path(folder) / program; is_executable(path))
      return fs::absolute(path).lexically_normal();
  return std::nullopt;
}

void add_active_interpreters(std::vector<std::string>& all, const Variables& variables) {
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (variables.contains(name)) all.push_back(variables.at(name) + "/bin/python");
  if (variables.contains("PATH")) all.emplace_back("python3");
}

/// A variable that --env gives is a choice, and so is the environment that userbench was installed
/// in. Both come before what the shell happens to have.
std::vector<std::string> usual_interpreters(const Variables& given) {
  std::vector<std::string> all;
  add_active_interpreters(all, given);
  const fs::path prefix = program_folder().parent_path();
  if (fs::exists(prefix / "pyvenv.cfg") || fs::exists(prefix / "conda-meta"))
    all.push_back(program_folder() / "python");
  add_active_interpreters(all, environment_variables());
  all.push_back(program_folder() / "python3");
  return all;
}

std::string search_for_interpreter(const std::string& chosen, const Variables& given) {
  Variables variables = given;
  variables.merge(environment_variables());
  if (!chosen.empty()) {
    const std::optional<std::string> path =
        locate(fs::is_directory(chosen) ? chosen + "/bin/python" : chosen, variables["PATH"]);
    if (!path) throw InputError("--python: '{}' is not an executable file", chosen);
    if (has_pytorch(*path, given)) return *path;
    throw InputError("--python: {} has no PyTorch; install it there, or name another", *path);
  }
  std::vector<std::string> tried;
  for (const std::string& name : usual_interpreters(given)) {
    const std::optional<std::string> path = locate(name, variables["PATH"]);
    if (!path || has_item(tried, *path)) continue;
    if (has_pytorch(tried.emplace_back(*path), given)) return *path;
  }
  if (const auto installed =
          run_set_up_script("USERBENCH_SET_UP_PYTHON",
                            "Python could not be set up; name an interpreter with --python PATH"))
    return *installed;
  throw InputError(
      "a Python model needs PyTorch, and {}; activate your model's environment, or name its "
      "interpreter with --python PATH",
      tried.empty() ? "there is no python3" : "it is not installed for " + join(tried, " or "));
}

}  // namespace

fs::path python_engine_folder() {
  return fs::weakly_canonical(program_folder() / "../share/userbench/python");
}

const Abilities& python_abilities() {
  static const fs::path file = python_engine_folder() / "userbench_engine/abilities.json";
  static const auto abilities = parse_json(read_file(file), file.string()).get<Abilities>();
  return abilities;
}

std::string find_interpreter(const std::string& chosen, const Variables& variables) {
  static std::map<std::pair<std::string, Variables>, std::string> found;
  const std::pair key(chosen, variables);
  if (!found.contains(key)) found.emplace(key, search_for_interpreter(chosen, variables));
  return found.at(key);
}

const Abilities& script_abilities() {
  static const Abilities abilities{.varies = {{"precision", {kFullPrecision, "amp_bf16", "tf32"}},
                                              {"backend", {kEagerBackend, kCompileBackend}},
                                              {"channels_last", {"true"}},
                                              {kFusedOptimizer, {"true"}},
                                              {kLoaderWorkers, {"true"}},
                                              {kPinMemory, {"true"}}},
                                   .records = python_abilities().records};
  return abilities;
}

}  // namespace userbench
