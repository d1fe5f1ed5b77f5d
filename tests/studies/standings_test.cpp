#include "studies/race/standings.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

using Rounds = std::map<std::size_t, std::vector<double>>;

/// The samples of a race among that many entries.
struct Samples {
  std::size_t entries;
  SampleTally tally;

  void add(const Rounds& rounds) {
    Sample sample;
    for (const auto& [entry, costs] : rounds)
      sample.processes[entry].series = {sustained_series(costs)};
    tally.add(sample);
  }
  [[nodiscard]] Standings standings() const {
    return {tally,
            sustained_series({}),
            {.kind = Question::Kind::kSize,
             .threshold = 0.02,
             .alpha = kSuiteAlpha / static_cast<double>(entries - 1)}};
  }
};

/// Each process has its own luck, and each lineup its own state of the machine.
Samples simulate(const std::vector<double>& costs, int lineups, std::mt19937& random) {
  std::lognormal_distribution luck(0.0, 0.03);
  std::lognormal_distribution drift(0.0, 0.2);
  Samples samples{costs.size()};
  for (int lineup = 0; lineup < lineups; ++lineup) {
    const double machine = drift(random);
    Rounds rounds;
    for (std::size_t entry = 0; entry < costs.size(); ++entry) {
      const double own = costs[entry] * machine * luck(random);
      for (int round = 0; round < 6; ++round) rounds[entry].push_back(own * luck(random));
    }
    samples.add(rounds);
  }
  return samples;
}

}  // namespace

TEST_CASE("the intervals of a race hold together in 95% of races") {
  const std::vector<double> costs{10, 10, 9, 8, 12, 5, 10, 30};
  const int lineups = GENERATE(1, 3, 5, 12);
  constexpr int kRaces = 300;
  std::mt19937 random(1);
  int missed = 0;
  for (int race = 0; race < kRaces; ++race) {
    const Samples samples = simulate(costs, lineups, random);
    const Standings standings = samples.standings();
    bool holds = true;
    for (std::size_t entry = 1; entry < costs.size(); ++entry) {
      const Interval interval = standings.against_reference(entry).value().interval.value();
      const double truth = std::log(costs[entry] / costs.front());
      holds = holds && interval.low <= truth && truth <= interval.high;
    }
    missed += holds ? 0 : 1;
  }
  CAPTURE(lineups);
  // This is 5% and two standard errors of the simulation.
  CHECK(missed <= 23);
}

TEST_CASE("a heat in which the reference was disturbed drops no other entry") {
  Samples samples{3};
  samples.add({{0, {100, 101, 99}}, {1, {10, 10.1, 9.9}}});
  samples.add({{0, {10, 10.1, 9.9}}, {2, {10, 10.1, 9.9}}});
  CHECK_FALSE(samples.standings().is_clearly_slower(2, 1));
}

TEST_CASE("equal entries are tied, and only a clear loser is dropped") {
  std::mt19937 random(2);
  const Samples long_race = simulate({10, 5, 5, 6}, 12, random);
  CHECK_FALSE(long_race.standings().can_tell_apart(1, 2));
  CHECK(long_race.standings().can_tell_apart(2, 3));
  CHECK_FALSE(long_race.standings().is_clearly_slower(3, 1));
  const Samples heats = simulate({10, 30, 11}, 1, random);
  CHECK(heats.standings().is_clearly_slower(1, 0));
  CHECK_FALSE(heats.standings().is_clearly_slower(2, 0));
}

TEST_CASE("a contest is settled by enough turns together, and seldom wrongly") {
  std::mt19937 random(3);
  CHECK_FALSE(simulate({10, 2}, 4, random).standings().settled_verdict(0, 1));
  CHECK(simulate({10, 5}, 5, random).standings().settled_verdict(0, 1) == Verdict::kImproved);
  int wrong = 0;
  for (int race = 0; race < 200; ++race) {
    const std::optional<Verdict> verdict =
        simulate({10, 5, 5}, 20, random).standings().settled_verdict(1, 2);
    wrong += verdict && is_change(*verdict) ? 1 : 0;
  }
  CHECK(wrong <= 4);
}

}  // namespace userbench
