#pragma once

#include <map>
#include <memory>

#include "protocol/worker.hpp"

namespace userbench {

class Bench;
class Workload;

/// What the suites add to the worker, under the names that a LoadRequest gives as its suite.
struct WorkerHalves {
  /// Each of these loads a case that takes steps.
  std::map<std::string, std::unique_ptr<Workload> (*)(const LoadRequest&)> workloads;
  /// Each of these sets up a microbenchmark, and hands its body to the Bench.
  std::map<std::string, void (*)(const LoadRequest&, Bench&)> microbenchmarks;
  /// Each of these writes what another engine needs in order to run the same case.
  std::map<std::string, Export (*)(const ExportRequest&)> exporters;
};

template <class Half>
Half find_half(const std::map<std::string, Half>& halves, const LoadRequest& request) {
  if (halves.contains(request.suite)) return halves.at(request.suite);
  throw Unsupported("this worker has no suite '" + request.suite + "'");
}

}  // namespace userbench
