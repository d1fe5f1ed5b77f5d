#include "userbenchmark/serve/service.hpp"

#include <ranges>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "userbenchmark/serve/streams.hpp"

namespace userbench::serve {
namespace {

constexpr std::string_view kRate = "requests/s";

std::optional<double> number_of(const CaseSpec& spec, const char* key) {
  const Fields& settings = spec.settings.others;
  return settings.contains(key) ? parse_number(to_text(settings.at(key))) : std::nullopt;
}

std::vector<std::string> doubts_about(const LoadPoint& point) {
  constexpr double kLargeLateShare = 0.1;
  if (point.overloaded && !point.rate) {
    return {
        "its clients were not all answered within the budget, so their latencies are higher "
        "than these; raise --budget, or lower --concurrency"};
  }
  if (point.overloaded) {
    return {fmt::format(
        "it was overloaded: it answered {} of the {} requests a second that came, so latencies "
        "grow for as long as it runs; lower --rate, or use --target",
        format_significant(point.throughput), format_significant(point.rate.value_or(0)))};
  }
  std::vector<std::string> doubts;
  for (const double percentile : {99, 90}) {
    if (point.requests >= requests_to_confirm(percentile)) break;
    doubts.push_back(
        fmt::format("p{} rests on too few requests: {} of the {} that it needs; raise "
                    "--budget",
                    percentile, point.requests, requests_to_confirm(percentile)));
  }
  if (point.late_ms > std::max(0.05, kLargeLateShare * point.mean_ms)) {
    doubts.push_back(fmt::format(
        "requests started {} late on average, which is in their latency; stop other programs",
        format_duration(point.late_ms)));
  }
  return doubts;
}

}  // namespace

std::optional<Target> target_of(const CaseSpec& spec) {
  const auto text = field<std::string>(spec.settings.others, "target");
  return text ? std::optional(Target::read({*text, "--target"})) : std::nullopt;
}

std::int64_t Served::total(std::int64_t LoadPoint::* count) const {
  std::int64_t sum = loads.empty() ? reported.*count : 0;
  for (const LoadPoint& point : loads) sum += point.*count;
  return sum;
}

std::vector<Series> Served::series() const {
  std::vector<Series> all;
  // A figure that follows from the rate says nothing of a change, so it is only shown.
  const auto add = [&](const std::string& name, double value, std::string_view unit, bool counts) {
    if (has_item(all, name, &Series::name)) return;
    all.push_back({name,
                   counts ? name : std::string(quantity::kCounterPrefix) + name,
                   std::string(unit),
                   unit == kRate ? Better::kHigher : Better::kLower,
                   {value}});
  };
  if (capacity)
    add(is_confirmed ? quantity::kCapacity : "unconfirmed_capacity", *capacity, kRate,
        is_confirmed);
  if (estimate) add("estimated_capacity", *estimate, kRate, false);
  if (reached) add(fmt::format("p{:g}", reached->first), reached->second, "ms", false);
  add("p99", reported.p99_ms, "ms", !capacity);
  add("p90", reported.p90_ms, "ms", !capacity);
  add("p50", reported.p50_ms, "ms", !capacity);
  add("mean", reported.mean_ms, "ms", !capacity);
  add("queue", reported.queue_ms, "ms", false);
  add("compute", reported.compute_ms, "ms", false);
  add(quantity::kThroughput, reported.throughput, kRate, !capacity && !reported.rate);
  if (const std::int64_t failed = total(&LoadPoint::failed); failed > 0)
    add("failed", static_cast<double>(failed), "", true);
  return all;
}

Service::Service(Worker& worker, const CaseSpec& spec, double warm_up_s, PhaseObserver observe)
    : worker_(worker), spec_(spec), observe_(std::move(observe)) {
  constexpr std::int64_t kFewestWarmUps = 3;
  constexpr std::int64_t kMostWarmUps = 2000;
  common_.definitions = spec.subject.other_shapes;
  common_.shapes = shape_order(common_.definitions.size() + 1);
  common_.instances = static_cast<int>(spec.settings.instances.value_or(1));
  common_.max_batch = static_cast<int>(number_of(spec, "max_batch").value_or(1));
  const std::int64_t shapes = std::ssize(common_.definitions) + 1;
  const std::optional<int> fixed = spec.pacing.warmup_steps;

  observe_("warming up", 0);
  // This step tells whether the model changes its inputs, and says best why it cannot run.
  worker_.step({});
  if (fixed.value_or(1) > 0)
    closed_loop(1, warm_up_s / 3, fixed.value_or(kFewestWarmUps * shapes),
                fixed.value_or(kMostWarmUps));
  // A runtime may prepare its kernels anew for each size of batch.
  const Clock::time_point start = Clock::now();
  for (int size = common_.max_batch; size > 1; --size) {
    closed_loop(size, 0, 2 * shapes * size, kMostRequests);
    if (seconds_since(start) > warm_up_s) break;
  }
  alone_ = closed_loop(1, warm_up_s / 3, kFewestWarmUps * shapes, kMostWarmUps);
  shapes_alone_ms_ = latencies_by_shape(last_, common_.shapes);
  common_.max_wait_ms = number_of(spec, "max_wait").value_or(0);
}

LoadPoint Service::play(const TrafficRequest& request) {
  last_ = worker_.answer(request);
  const LoadPoint point = summarize(request, last_);
  if (point.failed > 0) first_error_ = last_.first_error;
  if (point.failed == point.requests && point.requests > 1) {
    throw Failure(
        "every request failed{}: {}",
        point.mean_batch > 1 ? ", so the model may not accept a batch; drop --max-batch" : "",
        last_.first_error);
  }
  return point;
}

LoadPoint Service::closed_loop(int clients, double seconds, std::int64_t fewest,
                               std::int64_t most) {
  TrafficRequest request = common_;
  std::tie(request.clients, request.duration_ms, request.fewest, request.most) =
      std::tuple(clients, seconds * 1e3, fewest, std::min(most, kMostRequests));
  return play(request);
}

LoadPoint Service::open_loop(double rate, std::int64_t requests) {
  // At a load of 80%, fewer than one request in 5,000 waits for this many others.
  constexpr double kLongQueue = 20;
  constexpr double kShortestBacklogMs = 100;
  TrafficRequest request = common_;
  request.due_ms = arrival_times_ms(rate, std::clamp<std::int64_t>(requests, 1, kMostRequests),
                                    has_constant_arrivals());
  request.duration_ms = static_cast<double>(request.due_ms.size()) / rate * 1e3;
  request.backlog_ms =
      request.max_wait_ms + std::max(kShortestBacklogMs, kLongQueue * alone_.mean_ms);
  // With a long target, even a long queue can be within it.
  if (const std::optional<Target> target = target_of(spec_))
    request.backlog_ms = std::max(kShortestBacklogMs, target->limit_ms);
  LoadPoint point = play(request);
  point.rate = rate;
  return point;
}

Served Service::search(const Target& target, double budget_s) {
  constexpr double kShareForPeak = 0.08;
  constexpr double kLongestPeakS = 1;
  constexpr double kLongestPilotS = 3;
  Served served{.reported = alone_, .capacity = 0};
  const auto shapes = static_cast<double>(shapes_alone_ms_.size());
  const auto shapes_within = static_cast<std::size_t>(std::ceil(target.percentile / 100 * shapes));
  if (const double ms = shapes_alone_ms_.at(shapes_within - 1); ms > target.limit_ms) {
    served.warnings = {fmt::format("no rate can meet {}, as one request alone takes {}{}",
                                   target.text(), format_duration(ms),
                                   shapes > 1 ? " at one of its shapes" : "")};
    return served;
  }
  const Clock::time_point start = Clock::now();
  const int clients = 2 * common_.instances * common_.max_batch;
  const double peak_s = std::min(kLongestPeakS, kShareForPeak * budget_s);
  const double peak = closed_loop(clients, peak_s, clients, kMostRequests).throughput;
  const std::int64_t confirming = requests_to_confirm(target.percentile);
  // Batches take other times with pauses between them, so a short stream measures those.
  const double pilot_rate = std::max(peak / 4, estimate_capacity(target, model_of_last(), peak));
  const double pilot_s = std::min(kLongestPilotS, kShareForPeak * budget_s);
  served.loads = {open_loop(pilot_rate, std::llround(pilot_rate * pilot_s))};
  const auto try_rate = [&](double rate, std::int64_t requests) {
    observe_("searching", seconds_since(start) / budget_s);
    Trial trial{open_loop(rate, requests), model_of_last()};
    trial.point.holds = !trial.point.overloaded && meets(target, rate, last_, trial.model);
    if (trial.point.holds == true)
      served.reached = {target.percentile, latency_percentile(last_, target.percentile)};
    return trial;
  };
  const std::vector<Trial> tries =
      search_capacity(target, model_of_last(), peak, budget_s - seconds_since(start), try_rate);
  served.loads += mapped(tries, &Trial::point);
  for (const Trial& trial : tries | std::views::reverse) {
    if (trial.point.holds != true) continue;
    std::tie(served.reported, served.capacity) = std::pair(trial.point, trial.point.rate);
    served.estimate =
        std::max(served.capacity, std::optional(estimate_capacity(target, trial.model, peak)));
    break;
  }
  if (served.capacity == 0) {
    served.reported = served.loads.back();
    served.warnings = {
        fmt::format("{} did not hold at any rate that was tried, down to {} a second",
                    target.text(), format_significant(served.reported.rate.value_or(0)))};
  } else if (served.reported.requests < confirming) {
    served.is_confirmed = false;
    served.warnings = {fmt::format(
        "the capacity rests on too few requests: {} of the {} that confirm {}; try --budget {:.0f}",
        served.reported.requests, confirming, target.text(),
        std::ceil(5 * static_cast<double>(confirming) / served.capacity.value_or(1)))};
  }
  return served;
}

Served Service::measure(double budget_s) {
  observe_("serving", 0);
  const std::optional<int> fixed = spec_.pacing.timed_steps;
  Served served;
  if (const std::optional<Target> target = target_of(spec_)) {
    served = search(*target, budget_s);
  } else {
    const std::optional<double> rate = number_of(spec_, "rate");
    const auto clients = static_cast<int>(number_of(spec_, "concurrency").value_or(1));
    // The last requests get this long to be answered.
    const double grace_ms = std::max(1e3, budget_s * 1e3 / 4) + (2 * alone_.mean_ms);
    if (!fixed) common_.latest_start_ms = (budget_s * 1e3) + grace_ms + common_.max_wait_ms;
    const double in_budget = std::min<double>(rate.value_or(0) * budget_s, kMostRequests);
    served.reported =
        rate ? open_loop(*rate, fixed.value_or(static_cast<int>(in_budget)))
             : closed_loop(clients, budget_s, fixed.value_or(0), fixed.value_or(kMostRequests));
    served.loads = {served.reported};
    served.warnings = doubts_about(served.reported);
  }
  if (const std::int64_t failed = served.total(&LoadPoint::failed); failed > 0) {
    served.failure = fmt::format("{} of {} requests failed: {}", failed,
                                 served.total(&LoadPoint::requests), first_error_);
  }
  served.peak_rss_bytes = last_.peak_rss_bytes;
  served.children_peak_bytes = last_.children_peak_bytes;
  return served;
}

}  // namespace userbench::serve
