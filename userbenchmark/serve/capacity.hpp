#pragma once

#include <functional>
#include <string>

#include "os/input/value.hpp"
#include "protocol/traffic.hpp"
#include "results/load_point.hpp"

namespace userbench::serve {

/// A limit on one percentile of latency, such as "p99=50ms".
struct Target {
  double percentile = 0;
  double limit_ms = 0;

  static Target read(const Value& value);
  [[nodiscard]] std::string text() const;
};

/// This is MLPerf LoadGen's rule: so few of the requests are over the limit that a percentile which
/// is truly past it would give that less than once in a hundred times.
bool is_confirmed(double percentile, std::int64_t requests, std::int64_t over_limit);

/// Returns the fewest requests that can confirm a percentile.
std::int64_t requests_to_confirm(double percentile);

/// Says whether a stream shows that its rate meets the target. Late requests come in bursts, which
/// a short stream may lack by chance, so its batches' times must also hold for far more arrivals.
bool meets(const Target& target, const TrafficRequest& request, const Traffic& traffic,
           bool are_arrivals_constant);

/// Sends that many requests at that rate, and says whether the target held.
using TryRate = std::function<LoadPoint(double rate, std::int64_t requests)>;

/// Bisects below `highest_rate` until the budget is spent. Returns each try, in order.
std::vector<LoadPoint> search_capacity(const Target& target, double highest_rate, double budget_s,
                                       const TryRate& try_rate);

}  // namespace userbench::serve
