#pragma once

#include <cstdint>
#include <optional>

#include "base/json_fwd.hpp"

namespace userbench {

/// The figures of one stream of requests. A latency counts from the time that its request was due.
struct LoadPoint {
  /// The requests a second that were offered. A closed loop has none.
  std::optional<double> rate;
  /// The requests a second that were answered without an error.
  double throughput = 0;
  std::int64_t requests = 0;
  std::int64_t failed = 0;
  double mean_ms = 0;
  double p50_ms = 0;
  double p90_ms = 0;
  double p99_ms = 0;
  /// These three means add up to the mean latency.
  double queue_ms = 0;
  double compute_ms = 0;
  double late_ms = 0;
  double mean_batch = 1;
  bool overloaded = false;
  /// In a search, this says whether the target held.
  std::optional<bool> holds;

  JSON_MEMBERS(rate, throughput, requests, failed, mean_ms, p50_ms, p90_ms, p99_ms, queue_ms,
               compute_ms, late_ms, mean_batch, overloaded, holds)
};

}  // namespace userbench
