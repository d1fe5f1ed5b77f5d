// Whole suites in which nothing changed, on simulated machines. Each test also makes a real change,
// so that no method passes by never speaking.

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <random>

#include "analysis/compare/judge.hpp"
#include "analysis/compare/paired.hpp"
#include "analysis/compare/saved.hpp"
#include "results/metrics.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

constexpr int kCases = 8;
constexpr int kSuites = 1000;

/// Noise in the logarithm of a time.
struct Weather {
  const char* name;
  double deviation = 0.02;
  /// Of Student's t; 3 is very heavy-tailed.
  double tail_freedom = 1000;
  double outlier_chance = 0;
  /// Of the whole machine, from one measurement to the next.
  double wander = 0;
  double trend = 0;
};

Weather any_weather() {
  return GENERATE(Weather{.name = "calm"}, Weather{.name = "heavy tails", .tail_freedom = 3},
                  Weather{.name = "outliers", .outlier_chance = 0.05},
                  Weather{.name = "drift", .wander = 0.01, .trend = 0.003},
                  Weather{.name = "everything",
                          .tail_freedom = 3,
                          .outlier_chance = 0.05,
                          .wander = 0.01,
                          .trend = 0.003});
}

/// Takes pairs until the judge has its answer on both times, or there are `most`.
Verdict judge_until_settled(int most, const Question& question, const auto& next_pair) {
  std::vector<PairSamples> latency;
  std::vector<PairSamples> sustained;
  Answer by_latency;
  Answer by_sustained;
  const auto has_slowed = [](const Answer& answer) {
    return answer.is_settled && answer.verdict == Verdict::kRegressed;
  };
  while (std::ssize(latency) < most && !has_slowed(by_latency) && !has_slowed(by_sustained) &&
         !(by_latency.is_settled && by_sustained.is_settled)) {
    sustained.emplace_back(latency.emplace_back(next_pair())).adds_up = true;
    if (!by_latency.is_settled) by_latency = judge_pairs(latency, question);
    if (!by_sustained.is_settled) by_sustained = judge_pairs(sustained, question);
  }
  // An alarm in either row is one, even if the other is undecided.
  return std::max(by_latency.verdict, by_sustained.verdict, [](Verdict first, Verdict second) {
    return std::pair(is_change(first), first) < std::pair(is_change(second), second);
  });
}

class Machine {
 public:
  explicit Machine(const Weather& weather) : weather_(weather), noise_(weather.tail_freedom) {}

  void reset() { level_ = climb_ = 0; }

  void pass_time() {
    level_ = (0.8 * level_) + (weather_.wander * normal_(random_));
    climb_ += weather_.trend;
  }

  double measure(double factor = 1) {
    const double outlier =
        uniform_(random_) < weather_.outlier_chance ? 0.1 + (0.4 * uniform_(random_)) : 0;
    return 40 * factor *
           std::exp(level_ + climb_ + outlier + (weather_.deviation * noise_(random_)));
  }

  /// The first case is slower by `factor`.
  SavedSide runs(int count, double factor = 1) {
    SavedSide side;
    for (int run = 0; run < count; ++run) {
      pass_time();
      Result result;
      for (int index = 0; index < kCases; ++index) {
        const std::string id = std::to_string(index);
        const Metric metric{id + "_latency",
                            measure(index == 0 ? factor : 1),
                            {},
                            metric_kind(quantity::kLatency).info(id)};
        result.cases.push_back({.id = id, .status = Status::kOk, .metrics = {metric}});
      }
      side.runs.push_back({.result = std::move(result), .time = std::to_string(++clock_)});
    }
    return side;
  }

  /// One case of `ab`, with its budget of pairs. Each process has its own luck.
  Verdict take_turns(double factor) {
    const Verdict verdict =
        judge_until_settled(20, {.threshold = 0.03, .alpha = kSuiteAlpha / kCases}, [&] {
          const double luck = std::exp(weather_.deviation * noise_(random_));
          PairSamples times;
          for (int round = 0; round < 6; ++round) {
            for (const bool is_control : {round % 2 == 0, round % 2 != 0}) {
              pass_time();
              (is_control ? times.control : times.treatment)
                  .push_back(measure(is_control ? 1 : factor * luck));
            }
          }
          return times;
        });
    reset();
    return verdict;
  }

 private:
  Weather weather_;
  std::mt19937 random_{2024};
  std::student_t_distribution<> noise_;
  std::normal_distribution<> normal_;
  std::uniform_real_distribution<> uniform_;
  double level_ = 0;
  double climb_ = 0;
  int clock_ = 1'000'000;
};

bool has_alarm(const Comparison& comparison) {
  return std::ranges::any_of(comparison.rows, is_change, &ComparisonRow::verdict);
}

template <class Happens>
double rate(int times, const Happens& happens) {
  int count = 0;
  for (int i = 0; i < times; ++i) count += happens() ? 1 : 0;
  return static_cast<double>(count) / times;
}

}  // namespace

TEST_CASE("paired: at most 5% of suites raise a false alarm") {
  const Weather weather = any_weather();
  CAPTURE(weather.name);
  Machine machine(weather);
  CHECK(rate(kSuites, [&] {
          return rate(kCases, [&] { return is_change(machine.take_turns(1)); }) > 0;
        }) <= 0.05);
  CHECK(rate(100, [&] { return machine.take_turns(1.1) == Verdict::kRegressed; }) >= 0.9);
}

TEST_CASE("paired: processes that are fast or slow by chance raise at most 2 false alarms in 100") {
  const double slow_share = GENERATE(0.1, 0.3, 0.5);
  const int most_pairs = GENERATE(3, 5, 6, 8, 15, 40);
  CAPTURE(slow_share, most_pairs);
  std::mt19937 random(2024);
  std::bernoulli_distribution is_slow(slow_share);
  std::normal_distribution noise(0.0, 0.004);
  const auto verdict_on = [&](double factor) {
    const auto process = [&] {
      return (is_slow(random) ? std::log(58.0 / 36) : 0) + noise(random);
    };
    return judge_until_settled(most_pairs, {.threshold = 0.005}, [&] {
      const double control = process();
      return PairSamples{{1}, {factor * std::exp(process() - control)}};
    });
  };
  // With fewer than five pairs there is one check, which has the whole error rate.
  CHECK(rate(5000, [&] { return is_change(verdict_on(1)); }) <=
        (most_pairs < 5 ? kSuiteAlpha : 0.02));
  if (slow_share == 0.1 && most_pairs == 40)
    CHECK(rate(200, [&] { return verdict_on(1.05) == Verdict::kRegressed; }) >= 0.9);
}

TEST_CASE("runs: at most 5% of suites raise a false alarm") {
  const Weather weather = any_weather();
  const auto counts =
      GENERATE(std::pair{3, 3}, std::pair{6, 6}, std::pair{8, 3}, std::pair{12, 12});
  CAPTURE(weather.name, counts.first, counts.second);
  Machine machine(weather);
  const auto compare = [&](double factor) {
    machine.reset();
    const SavedSide control = machine.runs(counts.first);
    return compare_saved(control, machine.runs(counts.second, factor), {}, {});
  };
  CHECK(rate(kSuites, [&] { return has_alarm(compare(1)); }) <= 0.05);
  CHECK(rate(100, [&] { return compare(2).rows[0].verdict == Verdict::kRegressed; }) >= 0.7);
}

TEST_CASE("history: at most 5% of suites raise a false alarm") {
  const Weather weather = any_weather();
  const int nights = GENERATE(static_cast<int>(kAmpleHistoryRuns), 30);
  CAPTURE(weather.name, nights);
  Machine machine(weather);
  const auto compare = [&](double factor) {
    machine.reset();
    const SavedSide history = machine.runs(nights);
    const SavedSide control = machine.runs(1);
    return compare_saved(control, machine.runs(1, factor), history.runs, {});
  };
  CHECK(compare(1).rows[0].basis == Basis::kHistory);
  CHECK(rate(kSuites, [&] { return has_alarm(compare(1)); }) <= 0.05);
  CHECK(rate(100, [&] { return compare(3).rows[0].verdict == Verdict::kRegressed; }) >= 0.7);
}

TEST_CASE("a change seen in one run, beside too few others for that promise, says so") {
  Machine machine({.name = "calm"});
  const SavedSide few = machine.runs(8);
  const SavedSide control = machine.runs(1);
  const SavedSide treatment = machine.runs(1, 2);
  for (const Comparison& comparison :
       {compare_saved(few, treatment, {}, {}), compare_saved(control, treatment, few.runs, {})}) {
    CHECK(comparison.rows[0].basis == Basis::kHistory);
    CHECK_THAT(comparison.rows[0].note, ContainsSubstring("rests on one run"));
  }
}

TEST_CASE("steps: a 15% change between two steady runs is found") {
  Machine machine({.name = "steady"});
  const auto compare = [&](double factor) {
    std::vector<double> control(50);
    std::vector<double> treatment(50);
    std::ranges::generate(control, [&] { return machine.measure(); });
    std::ranges::generate(treatment, [&] { return machine.measure(factor); });
    return judge(evidence_from_steps(control, treatment, kSuiteAlpha / kCases), Better::kLower,
                 default_threshold(Basis::kSteps));
  };
  CHECK(rate(200, [&] { return compare(1.15) == Verdict::kRegressed; }) >= 0.95);
  CHECK(rate(200, [&] { return is_change(compare(1)); }) == 0);
}

}  // namespace userbench
