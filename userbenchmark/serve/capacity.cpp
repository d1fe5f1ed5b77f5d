#include "userbenchmark/serve/capacity.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <cmath>

#include "base/text.hpp"
#include "userbenchmark/serve/streams.hpp"

namespace userbench::serve {
namespace {

constexpr double kDoubt = 0.01;

bool is_within(const Target& target, const Traffic& traffic) {
  const std::int64_t requests = std::ssize(traffic.due_ms);
  const std::int64_t over = count_over(traffic, target.limit_ms);
  return requests < requests_to_confirm(target.percentile)
             ? over == 0
             : is_confirmed(target.percentile, requests, over);
}

bool holds_in_the_long_run(const Target& target, const QueueModel& model, double rate) {
  constexpr std::int64_t kFewestRequests = 100'000;
  const std::int64_t count =
      std::clamp(100 * requests_to_confirm(target.percentile), kFewestRequests, kMostRequests);
  return is_within(target, model.play(rate, count));
}

/// Bisects to within a percent. Returns 0 if even a thousandth of `high` does not hold.
double highest_that_holds(double high, const std::function<bool(double rate)>& holds) {
  constexpr int kMostHalvings = 10;
  constexpr double kCloseEnough = 1.01;
  double low = 0;
  for (int done = 0; high > low * kCloseEnough && (low > 0 || done < kMostHalvings); ++done) {
    const double rate = (low + high) / 2;
    (holds(rate) ? low : high) = rate;
  }
  return low;
}

/// What a search knows so far, and the time that it has left.
struct Bracket {
  double held = 0;
  std::optional<double> failed;
  double highest_rate = 0;
  double left_s = 0;

  /// A failure may have been chance, so the gap up to it is worth closing further.
  [[nodiscard]] bool is_worth_trying(double rate) const {
    return rate >= (failed ? 1.05 : 1.1) * held;
  }

  void note(double rate, const LoadPoint& point) {
    if (point.holds == true) {
      held = rate;
    } else {
      failed = rate;
    }
    left_s -= static_cast<double>(point.requests) /
              (point.overloaded && point.throughput > 0 ? point.throughput : rate);
  }
};

/// A stream leaves time for others, but a longer one that can confirm the target is worth more than
/// two that cannot.
std::int64_t stream_length(const Target& target, double rate, const Bracket& bracket) {
  // This many times the least count confirms a rate within about a tenth of the capacity.
  constexpr double kAmple = 10;
  constexpr double kShortestS = 2;
  const double left_s = bracket.left_s;
  const bool has_held = bracket.held > 0;
  const auto least = static_cast<double>(requests_to_confirm(target.percentile));
  const double wanted =
      std::min(std::max(kAmple * least, kShortestS * rate), rate * left_s / (has_held ? 3 : 4));
  const bool can_confirm = least / rate <= (has_held ? left_s : left_s / 2);
  return std::clamp<std::int64_t>(
      static_cast<std::int64_t>(std::max(wanted, can_confirm ? least : 0)), 1, kMostRequests);
}

double next_rate(const Target& target, const QueueModel& model, const Bracket& bracket) {
  // Live times vary, so a stream aims a little below what the model allows.
  constexpr double kMargin = 0.97;
  const auto would_hold = [&](double rate) {
    return meets(target, rate, model.play(rate, stream_length(target, rate, bracket)), model);
  };
  const double rate = kMargin * highest_that_holds(bracket.highest_rate, would_hold);
  if (rate == 0 && bracket.held == 0) return bracket.failed.value_or(bracket.highest_rate) / 2;
  if (!bracket.failed) return rate;
  // What made a stream fail may not be in the model, so the next one is well below it.
  return std::min(rate, std::lerp(bracket.held, *bracket.failed, bracket.held > 0 ? 0.5 : 0.85));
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

bool meets(const Target& target, double rate, const Traffic& traffic, const QueueModel& model) {
  return is_within(target, traffic) && holds_in_the_long_run(target, model, rate);
}

double estimate_capacity(const Target& target, const QueueModel& model, double highest_rate) {
  return highest_that_holds(
      highest_rate, [&](double rate) { return holds_in_the_long_run(target, model, rate); });
}

std::vector<Trial> search_capacity(const Target& target, const QueueModel& first_model,
                                   double highest_rate, double budget_s, const TryRate& try_rate) {
  constexpr std::size_t kMostTries = 12;
  const std::int64_t confirming = requests_to_confirm(target.percentile);
  std::vector<Trial> tries;
  Bracket bracket{.highest_rate = highest_rate, .left_s = budget_s};
  bool has_confirmed = false;
  while (tries.size() < kMostTries) {
    const double rate =
        next_rate(target, tries.empty() ? first_model : tries.back().model, bracket);
    if (!bracket.is_worth_trying(rate)) break;
    const std::int64_t requests = stream_length(target, rate, bracket);
    if ((has_confirmed && requests < confirming) || (!tries.empty() && requests < 2)) break;
    const LoadPoint& point = tries.emplace_back(try_rate(rate, requests)).point;
    bracket.note(rate, point);
    has_confirmed = has_confirmed || (point.holds == true && requests >= confirming);
  }
  return tries;
}

}  // namespace userbench::serve
