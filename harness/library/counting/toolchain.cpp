#include "library/counting/toolchain.hpp"

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

std::string variable(const char* name) { return environment_variables()[name]; }

/// The first of `names` that a shell would find; empty if there is none.
fs::path first_program(const std::vector<fs::path>& names) {
  for (const fs::path& name : names) {
    if (name.has_parent_path() && is_executable(name)) return fs::absolute(name);
    if (name.has_parent_path() || name.empty()) continue;
    for (const fs::path folder : split(variable("PATH"), ':'))
      if (is_executable(folder / name)) return fs::absolute(folder / name);
  }
  return {};
}

}  // namespace

std::vector<std::string> find_compiler(const fs::path& prefix) {
  const std::string chosen = variable("CXX");
  if (trim(chosen).empty()) {
    const fs::path own = USERBENCH_BUILD_COMPILER;
    const fs::path found = first_program({prefix / "bin" / own.filename(), own, "c++"});
    if (found.empty()) throw InputError("no compiler was found; install one for C++20, or set CXX");
    return {found};
  }
  std::vector<std::string> words{chosen};
  if (!is_executable(chosen)) words = split_words(chosen).value_or(words);
  const fs::path found = first_program({words.front()});
  if (found.empty())
    throw InputError("CXX: there is no program '{}'; correct or unset it", words.front());
  words.front() = found;
  return words;
}

fs::path find_valgrind() {
  const std::string chosen = variable("USERBENCH_VALGRIND");
  fs::path found =
      chosen.empty()
          ? first_program({program_folder() / "valgrind", USERBENCH_BUILD_VALGRIND, "valgrind"})
          : first_program({chosen});
  if (!found.empty()) return found;
  throw InputError(
      "counting instructions needs Valgrind, and '{}' is missing; install it, or set "
      "USERBENCH_VALGRIND to the program",
      chosen.empty() ? "valgrind" : chosen);
}

}  // namespace userbench
