#include "studies/experiment/saved_command.hpp"

#include "base/shell.hpp"
#include "os/input/flags.hpp"
#include "run/options/device_options.hpp"
#include "run/trust.hpp"

namespace userbench {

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
  const OptionSpecs in_turns =
      specs_without(suite.options, kForPacing | kForOutput | kForPlainRuns | kForAccuracy);
  const Options saved = parse_flags(suite.options, {words.begin() + 3, words.end()}).options;
  Options options = with_withheld_parts(saved.only(in_turns), typed, command.environment);
  // A model is typed to allow it, as each case has its own.
  Options overriding = typed;
  overriding.remove("model");
  options = defaults_of_run(suite.name).overridden_by(options).overridden_by(overriding);
  require_trusted_programs(options, typed, command.run_ids);
  return {std::move(suite), options};
}

}  // namespace userbench
