#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/json_fwd.hpp"

// A microbenchmark is too short for a request to each step, so a worker measures it whole.
namespace userbench {

struct Method {
  enum class Tool : std::uint8_t { kTimer, kGoogleBenchmark, kCallgrind };

  Tool tool = Tool::kTimer;
  /// The time for all of a Timer's blocks together.
  double budget_s = 0.5;
  /// How many runs to count.
  std::int64_t number = 100;

  // The rest is for Google Benchmark.

  std::string name;
  std::vector<std::string> flags;
  /// Leaves the repetitions out of its JSON.
  bool aggregates_only = false;
  /// Where the supervisor keeps a copy of that JSON.
  std::string out;

  JSON_MEMBERS(tool, budget_s, number, name, flags, aggregates_only, out)
};

constexpr EnumNames<Method::Tool, 3> names_of(Method::Tool) {
  return {{"timer", "google_benchmark", "callgrind"}, Method::Tool::kTimer};
}

struct Measured {
  /// Each step is the mean of a block of this many runs.
  std::int64_t runs_per_step = 1;
  std::vector<double> steps_ms;
  /// The work of one run.
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<std::int64_t> parameters;
  /// Google Benchmark's own JSON.
  std::string native;

  JSON_MEMBERS(runs_per_step, steps_ms, flops, bytes, parameters, native)
};

}  // namespace userbench
