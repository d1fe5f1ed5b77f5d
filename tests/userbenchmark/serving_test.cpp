#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <cmath>
#include <random>

#include "tests/support/catch.hpp"
#include "userbenchmark/serve/capacity.hpp"
#include "userbenchmark/serve/streams.hpp"

namespace userbench::serve {
namespace {

class FakeTrafficClock : public TrafficClock {
 public:
  double now_ms() override { return ms_; }
  void wait_until(double ms) override { ms_ = std::max(ms_, ms); }

 private:
  double ms_ = 0;
};

/// Plays a stream on one instance, whose batches take the time that `service_ms` gives.
Traffic simulate(const TrafficRequest& request, const std::function<double(int, int)>& service_ms) {
  FakeTrafficClock clock;
  return play_traffic(
      request,
      [&](int, int shape, int count) {
        clock.wait_until(clock.now_ms() + service_ms(shape, count));
      },
      clock);
}

TrafficRequest stream_at(double rate, std::int64_t count, bool is_constant = false) {
  return {.due_ms = arrival_times_ms(rate, count, is_constant),
          .duration_ms = static_cast<double>(count) / rate * 1e3,
          .backlog_ms = 200};
}

double ten_ms(int /*shape*/, int /*count*/) { return 10; }

}  // namespace

TEST_CASE("the mean latency is that of an M/D/1 queue") {
  for (const double load : {0.3, 0.5, 0.8}) {
    const TrafficRequest request = stream_at(100 * load, 50'000);
    const LoadPoint point = summarize(request, simulate(request, ten_ms));
    CHECK(point.mean_ms == Catch::Approx(10 * (1 + (load / (2 * (1 - load))))).epsilon(0.05));
    CHECK(point.compute_ms == Catch::Approx(10));
    CHECK(point.throughput == Catch::Approx(100 * load).epsilon(0.001));
    CHECK_FALSE(point.overloaded);
  }
}

TEST_CASE("a stall counts for every request that was due during it, and is no overload") {
  const TrafficRequest request = stream_at(100, 1000, true);
  int calls = 0;
  const LoadPoint point =
      summarize(request, simulate(request, [&](int, int) { return ++calls == 300 ? 2000 : 1; }));
  CHECK(point.p99_ms > 1900);
  CHECK(point.p90_ms > 1000);
  CHECK(point.requests == 1000);
  CHECK_FALSE(point.overloaded);
}

TEST_CASE("an overload ends the stream early, and a slight one is still named") {
  const TrafficRequest heavy = stream_at(300, 100'000);
  const LoadPoint point = summarize(heavy, simulate(heavy, ten_ms));
  CHECK(point.overloaded);
  CHECK(point.requests < 200);
  CHECK(point.throughput == Catch::Approx(100).epsilon(0.05));
  const TrafficRequest slight = stream_at(103, 1000, true);
  CHECK(summarize(slight, simulate(slight, ten_ms)).overloaded);
}

TEST_CASE("a batch starts when it is full or has waited, and holds one shape") {
  TrafficRequest request{
      .due_ms = {0, 1, 2, 3, 50, 90}, .max_batch = 3, .max_wait_ms = 5, .backlog_ms = 200};
  CHECK(simulate(request, ten_ms).start_ms == std::vector<double>{2, 2, 2, 12, 55, 90});
  request.shapes = {0, 1};
  request.definitions = {"{}"};
  const Traffic mixed = simulate(request, ten_ms);
  CHECK(mixed.due_ms == std::vector<double>{0, 2, 1, 3, 50, 90});
  CHECK(mixed.start_ms == std::vector<double>{5, 5, 15, 15, 55, 90});
}

TEST_CASE("a closed loop obeys Little's law, and counts the requests that fail") {
  const TrafficRequest request{.clients = 4, .duration_ms = 10'000, .most = kMostRequests};
  const LoadPoint point = summarize(request, simulate(request, ten_ms));
  CHECK(point.throughput == Catch::Approx(100));
  CHECK(point.p50_ms == Catch::Approx(40));

  int calls = 0;
  const Traffic flaky = simulate({.clients = 1, .fewest = 20, .most = 20}, [&](int, int) {
    return ++calls % 4 == 0 ? throw std::runtime_error("no luck") : 1.0;
  });
  CHECK(flaky.due_ms.size() == 20);
  CHECK(flaky.first_error == "no luck");
  CHECK(count_over(flaky, 1000) == 5);
}

TEST_CASE("a percentile is confirmed by the counts of MLPerf LoadGen") {
  for (const auto& [percentile, least] :
       {std::pair{90.0, std::array{44, 64, 81, 97}}, {99.0, {459, 662, 838, 1001}}}) {
    CHECK(requests_to_confirm(percentile) == least.front());
    for (std::int64_t over = 0; const int requests : least) {
      CHECK(is_confirmed(percentile, requests, over));
      CHECK_FALSE(is_confirmed(percentile, requests - 1, over++));
    }
  }
}

TEST_CASE("a rate that fails its target does not pass by the luck of a short stream") {
  const Target target{99, 80};
  std::mt19937_64 random(7);  // NOLINT(cert-msc51-cpp): the test must repeat
  const auto random_stream = [&](double rate, std::int64_t count) {
    TrafficRequest request = stream_at(rate, count);
    request.backlog_ms = HUGE_VAL;
    std::uniform_real_distribution<double> any_time(0, request.duration_ms);
    std::ranges::generate(request.due_ms, [&] { return any_time(random); });
    std::ranges::sort(request.due_ms);
    return request;
  };
  const auto count_passes = [&](double rate) {
    std::pair by_count_and_all{0, 0};
    for (int stream = 0; stream < 10; ++stream) {
      const TrafficRequest request = random_stream(rate, 500);
      const Traffic traffic = simulate(request, ten_ms);
      by_count_and_all.first += is_confirmed(99, 500, count_over(traffic, target.limit_ms)) ? 1 : 0;
      by_count_and_all.second += meets(target, rate, traffic, {request, traffic, false}) ? 1 : 0;
    }
    return by_count_and_all;
  };
  REQUIRE(latency_percentile(simulate(random_stream(78, 100'000), ten_ms), 99) > 90);
  const auto [by_count, passes] = count_passes(78);
  CHECK(by_count > 0);
  CHECK(passes == 0);
  CHECK(count_passes(50).second >= 9);
}

TEST_CASE("a simulated stream is shared by its instances") {
  TrafficRequest request = stream_at(150, 300, true);
  request.instances = 2;
  CHECK(latency_percentile(simulate_traffic(request, ten_ms), 99) == Catch::Approx(10));
  request.instances = 1;
  CHECK(simulate_traffic(request, ten_ms).end_ms == simulate(request, ten_ms).end_ms);
}

TEST_CASE("a stream ends soon after its time, however many requests are waiting") {
  TrafficRequest open = stream_at(1000, 2000);
  open.backlog_ms = HUGE_VAL;
  for (TrafficRequest request : {open, {.clients = 2000, .duration_ms = 2000, .most = 9000}}) {
    request.latest_start_ms = 3000;
    const Traffic traffic = simulate(request, ten_ms);
    CHECK(traffic.gave_up);
    CHECK(traffic.end_ms.back() == Catch::Approx(3010));
  }
}

namespace {

struct Searched {
  double capacity = 0;
  double estimate = 0;
  double spent_s = 0;
  std::size_t tries = 0;
};

/// The first model has batches of `guess_ms`, and those of live streams take `live_ms`.
Searched search(const Target& target, double budget_s, double guess_ms,
                const std::function<double(int, int)>& live_ms) {
  const TrafficRequest closed{.clients = 2, .fewest = 50, .most = 50};
  const QueueModel guess(closed, simulate(closed, [&](int, int) { return guess_ms; }), false);
  Searched found;
  const auto try_rate = [&](double rate, std::int64_t requests) {
    const TrafficRequest request = stream_at(rate, requests);
    const Traffic traffic = simulate(request, live_ms);
    Trial trial{summarize(request, traffic), {request, traffic, false}};
    trial.point.holds = !trial.point.overloaded && meets(target, rate, traffic, trial.model);
    found.spent_s += static_cast<double>(trial.point.requests) / rate;
    if (trial.point.holds == true) {
      found.capacity = rate;
      found.estimate = estimate_capacity(target, trial.model, 1e3 / guess_ms);
    }
    return trial;
  };
  found.tries = search_capacity(target, guess, 1e3 / guess_ms, budget_s, try_rate).size();
  return found;
}

/// Erlang's formula gives the share of an M/D/1 queue's requests that wait for at most that long.
double share_within(double wait_ms, double rate, double service_ms) {
  const double per_ms = rate / 1e3;
  double sum = 0;
  for (int ahead = 0; ahead * service_ms <= wait_ms; ++ahead) {
    const double exponent = per_ms * ((ahead * service_ms) - wait_ms);
    sum += std::exp(-exponent) * std::pow(exponent, ahead) / std::tgamma(ahead + 1);
  }
  return (1 - (per_ms * service_ms)) * sum;
}

}  // namespace

TEST_CASE("a search confirms a rate near the true capacity at once, and estimates that") {
  double truth = 1;
  while (share_within(40, truth + 0.1, 10) >= 0.99) truth += 0.1;
  const Searched found = search({99, 50}, 240, 10, ten_ms);
  CHECK(found.estimate == Catch::Approx(truth).epsilon(0.04));
  CHECK((found.capacity > 0.85 * truth && found.capacity <= truth));
  CHECK(found.tries == 1);
  CHECK(found.spent_s <= 80);
}

TEST_CASE("a search recovers from a wrong first model and from a stall, within its budget") {
  const auto one_ms = [](int, int) { return 1.0; };
  const double usual = search({99, 10}, 60, 1, one_ms).capacity;
  for (const double budget_s : {5.0, 60.0, 600.0}) {
    int calls = 0;
    const auto stalling = [&](int, int) { return ++calls == 100 ? 150.0 : 1.0; };
    for (const Searched& found :
         {search({99, 10}, budget_s, 0.6, one_ms), search({99, 10}, budget_s, 1, stalling)}) {
      CAPTURE(budget_s, usual, found.capacity, found.tries);
      CHECK(found.spent_s <= budget_s * 1.0001);
      CHECK(found.capacity >= (budget_s < 60 ? 0.5 : 0.85) * usual);
    }
  }
}

}  // namespace userbench::serve
