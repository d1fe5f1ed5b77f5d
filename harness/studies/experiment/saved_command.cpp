#include "studies/experiment/saved_command.hpp"

#include "base/shell.hpp"
#include "os/input/flags.hpp"
#include "os/machine/machine.hpp"

namespace userbench {
namespace {

/// A run's own pacing and instruments do not suit a live comparison.
constexpr std::array kPacingKeys{"nwarmup", "niter", "budget", "timeout", "metrics", "in_process"};

}  // namespace

std::pair<Suite, Options> read_saved_command(const std::string& command) {
  const std::vector<std::string> words = split_words(command).value_or(std::vector<std::string>{});
  if (words.size() < 3 || words[1] != "run")
    throw InputError("its result has no 'userbench run' command");
  Suite suite = find_suite({words[2], "its suite"}, words);
  if (!suite.no_turns_reason.empty()) throw InputError(suite.no_turns_reason);
  Options options = parse_flags(suite.options, {words.begin() + 3, words.end()}).options;
  for (const char* key : kPacingKeys) options.remove(key);
  const std::vector<Value> assignments = options.all("env");
  options.remove("env");
  for (const Value& saved : assignments) {
    auto [name, value] = saved.as_assignment();
    if (!is_saved_variable(name)) {
      if (!environment_variables().contains(name))
        throw InputError("it needs the variable {}", name);
      value = environment_variables().at(name);
    }
    options.add({.key = "env", .kind = kAccumulated},
                {fmt::format("{}={}", name, value), saved.origin});
  }
  return {std::move(suite), options};
}

}  // namespace userbench
