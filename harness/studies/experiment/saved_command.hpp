#pragma once

#include "userbenchmark/suite.hpp"

namespace userbench {

/// A case's command, and what tells whether it can run here as it did.
struct SavedCommand {
  std::string text;
  std::vector<std::string> run_ids;
  Fields environment;

  static SavedCommand of(const Result& result, const CaseResult& entry);
};

/// Returns the suite and the flags of a case's saved command, as far as they suit an experiment.
/// Throws an InputError if the case cannot run in one, or names a program that is not trusted.
/// The flags that are `typed` now come before the saved ones.
std::pair<Suite, Options> read_saved_command(const SavedCommand& command, const Options& typed);

}  // namespace userbench
