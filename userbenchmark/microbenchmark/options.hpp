#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "os/input/options.hpp"
#include "run/plan.hpp"

// From options to the planned cases of microbenchmarks.
namespace userbench {

/// Between a case's id and its thread count, when there is a list of them.
inline constexpr std::string_view kThreadsInId = "-threads=";

/// A case, before the options say how it is measured.
struct Microbenchmark {
  std::string id;
  /// Those that choose it again, for a shell.
  std::string flags;
  /// Its `suite` names the worker half that sets the case up.
  LoadRequest load;
  /// The hash of its definition, unless it is given.
  std::string workload;
};

/// Those of every suite that apply, and those of the tool. A Timer's include --callgrind.
OptionSpecs microbenchmark_options(const Method& defaults);

/// Each case for each thread count. Its command starts with `command`.
std::vector<PlannedCase> plan_microbenchmarks(const std::vector<Microbenchmark>& cases,
                                              const Options& options, const Method& defaults,
                                              const std::string& command);

}  // namespace userbench
