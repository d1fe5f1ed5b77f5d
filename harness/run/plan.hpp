#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/memory/allocators.hpp"
#include "os/process/process.hpp"
#include "protocol/worker.hpp"
#include "results/metrics.hpp"
#include "results/tree/run_store.hpp"

namespace userbench {

inline constexpr int kMostSteps = 10'000'000;

/// How many steps a process runs. A count that is absent is found by measuring.
struct Pacing {
  std::optional<int> warmup_steps;
  std::optional<int> timed_steps;
  /// Step time for the whole case, shared by its processes.
  double budget_s = 10;
};

struct Profiling {
  bool enabled = false;
  /// Sorted indexes from the process's first step; empty for a few after the timed ones.
  std::vector<int> steps;
  RecordOptions record;
  bool gzip = false;
};

/// What a case's outputs should agree with.
struct AccuracyCheck {
  std::string name;
  LoadRequest reference;
  /// Both run this many first.
  int steps = 1;
  /// A larger relative error gets a warning.
  double tolerance = 0;
};

/// How a case's processes are started.
struct Launch {
  /// One process for each, side by side; with none, one process that is not pinned.
  std::vector<Placement> instances;
  std::string allocator = kSystemAllocator;
  /// These win over the worker program's.
  Variables variables;

  bool operator==(const Launch&) const = default;
};

struct PlannedCase {
  std::string id;
  std::string command;
  std::string workload;
  LoadRequest load;
  Pacing pacing;
  Profiling profiling;
  MetricChoice metrics;
  /// Launches, one after the other.
  int repeats = 1;
  std::optional<double> timeout_s;
  std::optional<AccuracyCheck> accuracy;
  Launch launch;
  /// Known before it runs.
  std::vector<std::string> warnings;
  /// Only a microbenchmark has one.
  std::optional<Method> method;
};

struct WorkerProgram {
  std::string path;
  Variables variables;

  [[nodiscard]] WorkerProgram launched_as(const Launch& launch) const;
};

/// Everything that a run will do, checked and fixed before it starts.
struct Plan {
  std::string suite;
  std::vector<PlannedCase> cases;
  WorkerProgram worker;
  Destination destination;
  /// Entries of `environ` that the user set.
  Fields labels;
  Fields tags;
  TableView view;
  bool traces_harness = false;
  /// As the summary records them.
  std::vector<std::string> flags;
  std::optional<Shard> shard;
  /// The summary of an earlier run, whose unfinished cases these are.
  fs::path resumes;
};

/// For handing a plan to a worker that will run it in its own process.
std::string serialize_plan(const Plan& plan);
Plan parse_plan(const std::string& text);

}  // namespace userbench
