#include "studies/experiment/saved_command.hpp"

#include "base/shell.hpp"
#include "os/input/flags.hpp"
#include "os/machine/machine.hpp"
#include "run/trust.hpp"

namespace userbench {
namespace {

/// A run's own pacing and instruments do not suit a live comparison.
constexpr std::array kPacingKeys{"nwarmup", "niter", "budget", "timeout", "metrics", "in_process"};
/// These say where a run's results go, or what they are checked against.
constexpr std::array kOtherKeys{"results",       "output",   "json",
                                "benchmark_out", "accuracy", "reference"};

}  // namespace

SavedCommand SavedCommand::of(const Result& result, const CaseResult& entry) {
  return {entry.command, run_ids_of(result), result.environment_of(entry)};
}

std::pair<Suite, Options> read_saved_command(const SavedCommand& command, const Options& typed) {
  const std::vector<std::string> words =
      split_words(command.text).value_or(std::vector<std::string>{});
  if (words.size() < 3 || words[1] != "run")
    throw InputError("its result has no 'userbench run' command");
  Suite suite = find_suite({words[2], "its suite"}, words);
  if (!suite.no_turns_reason.empty()) throw InputError(suite.no_turns_reason);
  Options options = parse_flags(suite.options, {words.begin() + 3, words.end()}).options;
  for (const char* key : kPacingKeys) options.remove(key);
  for (const char* key : kOtherKeys) options.remove(key);
  const std::vector<Value> assignments = options.all("env");
  options.remove("env");
  for (const Value& saved : assignments) {
    auto [name, value] = saved.as_assignment();
    const std::string start = name + '=';
    const auto sets_it = [&](const Value& own) { return own.text.starts_with(start); };
    if (std::ranges::any_of(typed.all("env"), sets_it)) continue;
    if (!is_saved_variable(name)) {
      const std::optional<std::string> same = same_value_in_shell(name, command.environment);
      if (!same) throw InputError("it needs the variable {0} as it was; add --env {0}=VALUE", name);
      value = *same;
    }
    options.add({.key = "env", .kind = kAccumulated},
                {fmt::format("{}={}", name, value), saved.origin});
  }
  // A model is typed to allow it, as each case has its own.
  Options overriding = typed;
  overriding.remove("model");
  options = options.overridden_by(overriding);
  require_trusted_programs(options, typed, command.run_ids);
  return {std::move(suite), options};
}

}  // namespace userbench
