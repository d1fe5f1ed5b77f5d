// Suites of 100 metrics, replayed night by night as a nightly job would see them.

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "analysis/history/changes.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

constexpr std::size_t kMetrics = 100;

/// In the logarithm of a time.
struct Weather {
  double deviation = 0.03;
  /// How much of one night's noise carries over to the next.
  double memory = 0;
};

/// Two values in a hundred are outliers, from 10% to 150% slower.
class Nights {
 public:
  using Factor = std::function<double(std::size_t night)>;

  Nights(std::mt19937_64& random, const Weather& weather, std::size_t nights, const Factor& factor)
      : logs_(kMetrics), series_(kMetrics) {
    std::normal_distribution<double> normal(0, weather.deviation);
    std::uniform_real_distribution<double> uniform;
    const double freshness = std::sqrt(1 - (weather.memory * weather.memory));
    for (std::vector<double>& logs : logs_) {
      for (double noise = normal(random); logs.size() < nights;) {
        noise = (weather.memory * noise) + (freshness * normal(random));
        const double outlier = uniform(random) < 0.02 ? 0.1 + (0.8 * uniform(random)) : 0;
        logs.push_back(std::log(factor(logs.size())) + noise + outlier);
      }
    }
  }

  /// What `history` reports of each metric once `nights` have run.
  std::vector<std::vector<Change>> changes_after(std::size_t nights) {
    std::vector<std::vector<double>> so_far = logs_;
    for (std::vector<double>& logs : so_far) logs.resize(nights);
    std::vector<std::vector<Change>> changes;
    for (const std::vector<Plateau>& plateaus : find_plateaus(so_far)) {
      MetricHistory& series = series_[changes.size()];
      series = {.readings = std::vector(nights, Reading{&run_, &case_, &metric_}),
                .plateaus = plateaus};
      changes.push_back(find_changes(series, {}));
    }
    return changes;
  }

  /// For each metric that alerts after `first` to `last` nights, where its first alert is placed.
  std::map<std::size_t, std::size_t> alerts_between(std::size_t first, std::size_t last) {
    std::map<std::size_t, std::size_t> places;
    for (std::size_t nights = first; nights <= last; ++nights) {
      const std::vector<std::vector<Change>> changes = changes_after(nights);
      for (std::size_t metric = 0; metric < kMetrics; ++metric) {
        const auto alert = std::ranges::find_if(changes[metric], &Change::is_alert);
        if (alert != changes[metric].end()) places.emplace(metric, alert->begin);
      }
    }
    return places;
  }

 private:
  SavedRun run_;
  CaseResult case_;
  Metric metric_{.info = MetricInfo{}};
  std::vector<std::vector<double>> logs_;
  std::vector<MetricHistory> series_;
};

TEST_CASE("a suite in which nothing changes raises at most one alert in 100 nights", "[nights]") {
  constexpr std::size_t kSuites = 12;
  const auto [seed, weather] = GENERATE(std::pair{1U, Weather{0.03}}, std::pair{2U, Weather{0.18}},
                                        std::pair{3U, Weather{.deviation = 0.05, .memory = 0.5}});
  std::mt19937_64 random(seed);
  std::size_t alerts = 0;
  for (std::size_t suite = 0; suite < kSuites; ++suite)
    alerts +=
        Nights(random, weather, 100, [](std::size_t) { return 1; }).alerts_between(1, 100).size();
  CAPTURE(weather.deviation, weather.memory);
  CHECK(alerts <= kSuites);
}

TEST_CASE("a step is found within five nights and placed within two", "[nights]") {
  constexpr std::size_t kSuites = 30;
  const double deviation = GENERATE(0.03, 0.18);
  const double factor = deviation < 0.1 ? 1.1 : 2;
  const std::size_t quiet_nights = GENERATE(30U, 60U);
  std::mt19937_64 random(4);
  std::size_t found = 0;
  for (std::size_t trial = 0; trial < kSuites; ++trial) {
    Nights suite(random, {deviation}, quiet_nights + 5,
                 [&](std::size_t night) { return night < quiet_nights ? 1.0 : factor; });
    for (const auto& [metric, place] : suite.alerts_between(quiet_nights + 1, quiet_nights + 5))
      found += place + 2 >= quiet_nights && place <= quiet_nights + 2 ? 1 : 0;
  }
  CAPTURE(deviation, quiet_nights);
  CHECK(found >= kSuites * kMetrics * 9 / 10);
}

TEST_CASE("a slow drift is one change, of its whole size", "[nights]") {
  const double deviation = GENERATE(0.003, 0.03);
  std::mt19937_64 random(5);
  Nights suite(random, {deviation}, 160, [](std::size_t night) {
    return 1 + (0.002 * std::clamp(static_cast<double>(night) - 30, 0.0, 100.0));
  });
  const auto tells_it_well = [](const std::vector<Change>& changes) {
    return changes.size() == 1 && changes[0].is_drift() && changes[0].is_alert() &&
           std::abs(changes[0].ratio() - 1.2) < 0.04;
  };
  CAPTURE(deviation);
  CHECK(std::ranges::count_if(suite.changes_after(160), tells_it_well) >= 90);
}

TEST_CASE("two steps are not taken for a drift", "[nights]") {
  std::mt19937_64 random(6);
  Nights suite(random, {0.02}, 90,
               [](std::size_t night) { return (night < 40 ? 1 : 1.1) * (night < 60 ? 1 : 1.1); });
  const auto tells_it_well = [](const std::vector<Change>& changes) {
    return changes.size() == 2 && std::ranges::none_of(changes, &Change::is_drift);
  };
  CHECK(std::ranges::count_if(suite.changes_after(90), tells_it_well) >= 90);
}

}  // namespace
}  // namespace userbench
