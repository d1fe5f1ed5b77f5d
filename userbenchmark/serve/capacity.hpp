#pragma once

#include <functional>
#include <string>

#include "os/input/value.hpp"
#include "results/load_point.hpp"
#include "userbenchmark/serve/queue_model.hpp"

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
/// a short stream may lack by chance, so `model`, which has its batches' times, must also hold for
/// far more arrivals.
bool meets(const Target& target, double rate, const Traffic& traffic, const QueueModel& model);

/// Returns the highest rate up to `highest_rate` at which the model holds in the long run.
double estimate_capacity(const Target& target, const QueueModel& model, double highest_rate);

/// A live stream, which says whether the target held, and the model that has its times.
struct Trial {
  LoadPoint point;
  QueueModel model;
};
using TryRate = std::function<Trial(double rate, std::int64_t requests)>;

/// Tries the highest rate that the model says a stream can confirm. It goes on, within the budget,
/// only while the streams prove the model wrong. Returns each try, in order.
std::vector<Trial> search_capacity(const Target& target, const QueueModel& first_model,
                                   double highest_rate, double budget_s, const TryRate& try_rate);

}  // namespace userbench::serve
