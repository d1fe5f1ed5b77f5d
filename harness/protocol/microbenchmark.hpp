#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// A microbenchmark is too short for a request to each step, so a worker measures it whole.
namespace userbench {

struct Method {
  enum class Tool : std::uint8_t { kTimer, kGoogleBenchmark, kCallgrind };

  Tool tool = Tool::kTimer;
  /// For a Timer's blocks together.
  double budget_s = 0.5;
  /// Of counted runs.
  std::int64_t number = 100;

  // The rest is for Google Benchmark.

  std::string name;
  std::vector<std::string> flags;
  /// Leaves the repetitions out of its JSON.
  bool aggregates_only = false;
  /// Where the supervisor keeps a copy of that JSON.
  std::string out;
};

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
};

}  // namespace userbench
