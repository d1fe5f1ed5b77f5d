#pragma once

#include <functional>
#include <string>
#include <vector>

#include "studies/experiment/live_side.hpp"

// What a suite tells `tune` that it may try.
namespace userbench {

/// One way to leave a stock setting.
struct Choice {
  std::string flags;
  /// How to get the same in a program of one's own.
  std::string cpp;
  std::string python;
};

/// A candidate has at most one of its choices.
struct Knob {
  std::string name;
  std::vector<Choice> choices;
};

struct Candidate {
  Variant variant;
  /// Of its outputs' error, as a share of the stock outputs' largest magnitude.
  double tolerance = 0;
};

struct TuningSpace {
  /// Those that tend to gain the most come first, in case time runs out.
  std::vector<Knob> knobs;
  /// The stock case with these flags added. Throws an InputError if they do not go together.
  std::function<Candidate(const std::string& flags)> plan;
};

std::string flags_of(const std::vector<Choice>& choices);

}  // namespace userbench
