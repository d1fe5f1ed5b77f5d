#pragma once

#include <map>

#include "protocol/traffic.hpp"

namespace userbench::serve {

/// A server whose batches take the times that those of a measured stream took. It gives in
/// milliseconds what a stream at another rate would take minutes to show.
class QueueModel {
 public:
  QueueModel(TrafficRequest request, const Traffic& traffic, bool are_arrivals_constant);

  /// Plays the very arrivals that a live stream of that rate and count has.
  [[nodiscard]] Traffic play(double rate, std::int64_t requests) const;

 private:
  TrafficRequest request_;
  /// The times of the batches of each size, in their order.
  std::map<int, std::vector<double>> batch_ms_;
  bool are_arrivals_constant_;
};

}  // namespace userbench::serve
