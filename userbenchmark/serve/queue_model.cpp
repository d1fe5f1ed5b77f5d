#include "userbenchmark/serve/queue_model.hpp"

#include <cmath>

#include "userbenchmark/serve/streams.hpp"

namespace userbench::serve {

QueueModel::QueueModel(TrafficRequest request, const Traffic& traffic, bool are_arrivals_constant)
    : request_(std::move(request)), are_arrivals_constant_(are_arrivals_constant) {
  request_.due_ms.clear();
  request_.clients = 0;
  request_.fewest = request_.most = 0;
  request_.backlog_ms = HUGE_VAL;
  request_.latest_start_ms.reset();
  const std::vector<double>& starts = traffic.start_ms;
  for (std::size_t first = 0, next = 0; first < starts.size(); first = next) {
    while (next < starts.size() && starts[next] == starts[first]) ++next;
    batch_ms_[static_cast<int>(next - first)].push_back(traffic.end_ms[first] - starts[first] +
                                                        traffic.late_ms[first]);
  }
}

Traffic QueueModel::play(double rate, std::int64_t requests) const {
  TrafficRequest request = request_;
  request.due_ms = arrival_times_ms(rate, requests, are_arrivals_constant_);
  std::map<int, std::size_t> used;
  return simulate_traffic(request, [&](int /*shape*/, int count) {
    // A batch that is larger than any before is taken to cost as much for each request.
    auto known = batch_ms_.lower_bound(count);
    if (known == batch_ms_.end()) --known;
    const auto& [size, times_ms] = *known;
    return times_ms[used[size]++ % times_ms.size()] *
           std::max(1.0, static_cast<double>(count) / size);
  });
}

}  // namespace userbench::serve
