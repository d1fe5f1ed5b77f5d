#include "userbenchmark/serve/capacity.hpp"

#include <boost/math/distributions/binomial.hpp>

#include "base/text.hpp"
#include "userbenchmark/serve/streams.hpp"

namespace userbench::serve {
namespace {

constexpr double kDoubt = 0.01;

/// Gives out the times that a stream's batches took, in their order, again and again.
class BatchTimes {
 public:
  explicit BatchTimes(const Traffic& traffic) {
    const std::vector<double>& starts = traffic.start_ms;
    for (std::size_t first = 0, next = 0; first < starts.size(); first = next) {
      while (next < starts.size() && starts[next] == starts[first]) ++next;
      by_size_[static_cast<int>(next - first)].ms.push_back(traffic.end_ms[first] - starts[first] +
                                                            traffic.late_ms[first]);
    }
  }

  /// A batch that is larger than any before is taken to cost as much for each request.
  double next_ms(int count) {
    auto known = by_size_.lower_bound(count);
    if (known == by_size_.end()) --known;
    Times& times = known->second;
    return times.ms[times.used++ % times.ms.size()] *
           std::max(1.0, static_cast<double>(count) / known->first);
  }

 private:
  struct Times {
    std::vector<double> ms;
    std::size_t used = 0;
  };

  std::map<int, Times> by_size_;
};

bool holds_in_the_long_run(const Target& target, TrafficRequest request, const Traffic& traffic,
                           bool are_arrivals_constant) {
  constexpr std::int64_t kFewestRequests = 100'000;
  const double rate = static_cast<double>(request.due_ms.size()) / request.duration_ms * 1e3;
  const std::int64_t count =
      std::clamp(100 * requests_to_confirm(target.percentile), kFewestRequests, kMostRequests);
  request.due_ms = arrival_times_ms(rate, count, are_arrivals_constant);
  request.backlog_ms = HUGE_VAL;
  BatchTimes times(traffic);
  const Traffic replayed =
      simulate_traffic(request, [&](int /*shape*/, int size) { return times.next_ms(size); });
  return is_confirmed(target.percentile, count, count_over(replayed, target.limit_ms));
}

}  // namespace

Target Target::read(const Value& value) {
  const std::string text = lowercase(trim(value.text));
  const std::size_t equals = std::min(text.find('='), text.size());
  const std::size_t unit_start = text.find_last_of("0123456789") + 1;
  const std::map<std::string, double, std::less<>> units{{"us", 1e-3}, {"ms", 1}, {"s", 1e3}};
  const auto unit = units.find(trim(text.substr(unit_start)));
  Target target;
  if (text.starts_with('p') && equals < unit_start && unit != units.end()) {
    target.percentile = parse_number(trim(text.substr(1, equals - 1))).value_or(0);
    target.limit_ms =
        unit->second *
        parse_number(trim(text.substr(equals + 1, unit_start - equals - 1))).value_or(0);
  }
  if (target.percentile <= 0 || target.percentile > 99.99 || target.limit_ms <= 0) {
    value.fail("expected a percentile up to 99.99 and a time in us, ms or s, as p99=50ms, not '{}'",
               value.text);
  }
  return target;
}

std::string Target::text() const { return fmt::format("p{:g}={:g}ms", percentile, limit_ms); }

bool is_confirmed(double percentile, std::int64_t requests, std::int64_t over_limit) {
  const boost::math::binomial over(static_cast<double>(requests), 1 - (percentile / 100));
  return cdf(over, static_cast<double>(over_limit)) < kDoubt;
}

std::int64_t requests_to_confirm(double percentile) {
  return static_cast<std::int64_t>(std::log(kDoubt) / std::log(percentile / 100)) + 1;
}

bool meets(const Target& target, const TrafficRequest& request, const Traffic& traffic,
           bool are_arrivals_constant) {
  const std::int64_t requests = std::ssize(traffic.due_ms);
  const std::int64_t over = count_over(traffic, target.limit_ms);
  const bool is_within = requests < requests_to_confirm(target.percentile)
                             ? over == 0
                             : is_confirmed(target.percentile, requests, over);
  return is_within && holds_in_the_long_run(target, request, traffic, are_arrivals_constant);
}

std::vector<LoadPoint> search_capacity(const Target& target, double highest_rate, double budget_s,
                                       const TryRate& try_rate) {
  constexpr int kUsualTries = 6;
  constexpr int kMostTries = 12;
  constexpr double kCloseEnough = 1.02;
  const auto confirming = static_cast<double>(requests_to_confirm(target.percentile));
  std::vector<LoadPoint> tries;
  double low = 0;
  double high = highest_rate;
  double left_s = budget_s;
  bool has_confirmed = false;
  for (int done = 0; done < kMostTries && high > low * kCloseEnough; ++done) {
    const double rate = (low + high) / 2;
    const double share_s = left_s / std::max(kUsualTries - done, low == 0 ? 2 : 1);
    // A longer try that can confirm the target is worth more than two that cannot.
    const bool can_confirm = confirming / rate <= (low == 0 ? left_s / 2 : left_s);
    const double requests = std::floor(std::max(rate * share_s, can_confirm ? confirming : 0));
    if ((has_confirmed && !can_confirm) || (done > 0 && requests < 2)) break;
    const LoadPoint& point =
        tries.emplace_back(try_rate(rate, std::max<std::int64_t>(1, std::llround(requests))));
    const bool holds = point.holds.value_or(false);
    (holds ? low : high) = rate;
    has_confirmed = has_confirmed || (holds && requests >= confirming);
    left_s -= static_cast<double>(point.requests) /
              (point.overloaded && point.throughput > 0 ? point.throughput : rate);
  }
  return tries;
}

}  // namespace userbench::serve
