#pragma once

#include "studies/experiment/rules.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

struct RacePlan {
  /// Its cases are the entries, and the first is the reference.
  Plan run;
  double tolerance = 0;
  /// A parameter of a command, such as its number of workers, may well change its random numbers.
  bool accepts_other_outputs = false;
  /// The time for the turns that follow each entry's first.
  Budget budget;
  std::optional<double> patience_s;
  bool may_fork = true;
  /// The user chose the precisions, and so wants to know about each.
  bool names_precisions = false;
  /// Where to keep the winner's file, if anywhere.
  fs::path saved_winner;
  std::vector<std::string> notes;
};

/// The flags that `race` has beside those of its suite, or with another meaning.
OptionSpecs race_options();

/// Returns those of the suite's flags that choose the entries, and say where the result goes.
OptionSpecs entry_options(const Suite& suite);

/// Throws an InputError with all that is wrong with the flags.
RacePlan plan_race(const Suite& suite, const Options& flags);

}  // namespace userbench
