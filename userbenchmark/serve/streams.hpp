#pragma once

#include "protocol/traffic.hpp"
#include "results/load_point.hpp"

// The requests that a case sends, and the figures of what came back.
namespace userbench::serve {

/// No stream is longer than this, which bounds its memory.
inline constexpr std::int64_t kMostRequests = 500'000;

/// Returns seeded times, the first of which is 0, whose mean rate is exactly `rate`.
std::vector<double> arrival_times_ms(double rate, std::int64_t count, bool are_constant);

/// Returns a seeded order in which each of `count` shapes comes equally often.
std::vector<int> shape_order(std::size_t count);

LoadPoint summarize(const TrafficRequest& request, const Traffic& traffic);

double latency_percentile(const Traffic& traffic, double percentile);

/// Returns the median latency of each shape, with the shortest first. The stream must have had one
/// client, whose requests took their shapes from `order`.
std::vector<double> latencies_by_shape(const Traffic& traffic, const std::vector<int>& order);

/// Counts the requests that failed or took longer than the limit.
std::int64_t count_over(const Traffic& traffic, double limit_ms);

}  // namespace userbench::serve
