#pragma once

#include <optional>
#include <string>
#include <vector>

#include "library/counting/counting_process.hpp"
#include "run/plan.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// What a microbenchmark leaves beside its part of the result.
struct ToolOutput {
  /// Google Benchmark's JSON from each process.
  std::vector<std::string> native;
  std::optional<CallgrindStats> counts;
};

/// Times each case in a fresh worker, and counts each in a fresh fork of one under Valgrind.
class CaseRunner {
 public:
  /// Throws an InputError if the plan counts, and cannot.
  CaseRunner(const Plan& plan, InstancesFactory start);

  /// Completes the case and the metrics in `result`, whatever becomes of the case.
  ToolOutput run(const PlannedCase& planned, const fs::path& log, Result& result);

 private:
  void time(const PlannedCase& planned, const fs::path& log, CaseResult& entry, ToolOutput& output);
  void count(const PlannedCase& planned, const fs::path& log, CaseResult& entry,
             ToolOutput& output);

  WorkerProgram worker_;
  InstancesFactory start_;
  std::optional<CountingProcess> counter_;
  Fields worker_environment_;
};

}  // namespace userbench
