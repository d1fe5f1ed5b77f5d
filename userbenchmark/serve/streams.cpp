#include "userbenchmark/serve/streams.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <span>

#include "base/sequences.hpp"
#include "base/statistics.hpp"

namespace userbench::serve {
namespace {

constexpr std::uint64_t kArrivalSeed = 1337;

std::vector<double> differences(const std::vector<double>& later,
                                const std::vector<double>& earlier) {
  std::vector<double> all(later.size());
  std::ranges::transform(later, earlier, all.begin(), std::minus{});
  return all;
}

/// A slight overload never makes the worker give up, but its queue stays long and keeps growing.
bool never_catches_up(std::span<const double> waits_ms, double backlog_ms) {
  const std::span<const double> late = waits_ms.subspan(waits_ms.size() / 2);
  return std::ranges::min(late) > backlog_ms / 4 && late.back() > backlog_ms &&
         median(late.last((late.size() + 1) / 2)) > median(late.first((late.size() + 1) / 2));
}

}  // namespace

std::vector<double> arrival_times_ms(double rate, std::int64_t count, bool are_constant) {
  std::mt19937_64 random(kArrivalSeed);  // NOLINT(cert-msc51-cpp): every run gets the same stream
  std::exponential_distribution<double> gap;
  std::vector<double> times(static_cast<std::size_t>(count));
  double sum = 0;
  for (double& time : times) time = std::exchange(sum, sum + (are_constant ? 1 : gap(random)));
  for (double& time : times) time *= static_cast<double>(count) / rate * 1e3 / sum;
  return times;
}

std::vector<int> shape_order(std::size_t count) {
  constexpr std::size_t kRounds = 64;
  std::mt19937_64 random(kArrivalSeed);  // NOLINT(cert-msc51-cpp): every run gets the same stream
  std::vector<int> order(count == 1 ? 1 : count * kRounds);
  for (std::size_t index = 0; index < order.size(); ++index)
    order[index] = static_cast<int>(index % count);
  // The first round stays in order, so that a short warm-up meets every shape.
  std::ranges::shuffle(std::span(order).subspan(count), random);
  return order;
}

LoadPoint summarize(const TrafficRequest& request, const Traffic& traffic) {
  const std::vector<double> latencies = differences(traffic.end_ms, traffic.due_ms);
  const std::vector<double> waits = differences(traffic.start_ms, traffic.due_ms);
  const auto count = static_cast<double>(latencies.size());
  const bool is_open = request.clients == 0;
  double span_ms = std::ranges::max(traffic.end_ms);
  // The last request has its gap too, or a short stream would seem faster than its rate.
  if (is_open && !traffic.gave_up) span_ms = std::max(span_ms, request.duration_ms);
  return {
      .throughput = (count - static_cast<double>(traffic.failed.size())) / span_ms * 1e3,
      .requests = std::ssize(latencies),
      .failed = std::ssize(traffic.failed),
      .mean_ms = mean(latencies),
      .p50_ms = median(latencies),
      .p90_ms = quantile(latencies, 0.9),
      .p99_ms = quantile(latencies, 0.99),
      .queue_ms = std::max(0.0, mean(waits) - mean(traffic.late_ms)),
      .compute_ms = mean(latencies) - mean(waits),
      .late_ms = mean(traffic.late_ms),
      .mean_batch = count / static_cast<double>(std::max<std::int64_t>(1, traffic.batches)),
      .overloaded = traffic.gave_up || (is_open && never_catches_up(waits, request.backlog_ms))};
}

double latency_percentile(const Traffic& traffic, double percentile) {
  return quantile(differences(traffic.end_ms, traffic.due_ms), percentile / 100);
}

std::vector<double> latencies_by_shape(const Traffic& traffic, const std::vector<int>& order) {
  std::map<int, std::vector<double>> by_shape;
  for (std::size_t index = 0; const double ms : differences(traffic.end_ms, traffic.due_ms))
    by_shape[order[index++ % order.size()]].push_back(ms);
  std::vector<double> medians =
      mapped(by_shape, [](const auto& own) { return median(own.second); });
  std::ranges::sort(medians);
  return medians;
}

std::int64_t count_over(const Traffic& traffic, double limit_ms) {
  std::vector<double> latencies = differences(traffic.end_ms, traffic.due_ms);
  for (const std::int64_t position : traffic.failed)
    latencies[static_cast<std::size_t>(position)] = HUGE_VAL;
  return std::ranges::count_if(latencies, [&](double ms) { return ms > limit_ms; });
}

}  // namespace userbench::serve
