#include "studies/experiment/turns.hpp"

#include <cmath>

#include "analysis/compare/paired.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/contenders.hpp"

namespace userbench {
namespace {

/// Contenders whose steps each take a fixed time.
struct Steady {
  double clock_s = 0;
  std::deque<ScriptedContender> contenders;
  Lineup lineup;
  std::vector<Pace> paces;

  explicit Steady(const std::vector<double>& steps_ms) {
    for (const double ms : steps_ms) {
      lineup.push_back(&contenders.emplace_back([ms](int) { return ms; }, clock_s));
      paces.push_back({.step_ms = ms});
    }
  }
  [[nodiscard]] TurnPlan plan(const TurnLimits& limits) const {
    return plan_turns(lineup, limits, paces, 0.8);
  }
};

}  // namespace

TEST_CASE("each round has every contender, in a balanced and shuffled order") {
  for (const std::size_t size : {2U, 3U, 5U}) {
    std::vector<double> steps_ms(size, 22);
    steps_ms.front() = 20;
    Steady steady(steps_ms);
    Lineup turns;
    for (ScriptedContender& contender : steady.contenders)
      contender.on_turn = [&](int, int) { turns.push_back(&contender); };
    std::mt19937 random(1);
    const auto timed = take_turns(steady.lineup, {.block = 3, .rounds = 30}, random);
    Lineup starters;
    for (std::size_t turn = 0; turn < turns.size(); turn += size) {
      CHECK(std::ranges::is_permutation(std::span(turns).subspan(turn, size), steady.lineup));
      starters.push_back(turns[turn]);
    }
    for (const ScriptedContender& contender : steady.contenders) {
      CHECK(std::cmp_equal(std::ranges::count(starters, &contender), 30 / size));
      CHECK(contender.told.steps_run == 90);
    }
    CHECK(std::ranges::adjacent_find(starters) != starters.end());
    CHECK_THAT(
        *pair_log_ratio({timed.front().series.at(0).samples, timed.back().series.at(0).samples}),
        WithinRel(std::log(1.1), 1e-12));
  }
}

TEST_CASE("very short steps run in blocks, and given counts are kept") {
  CHECK(Steady({40, 40}).plan({.budget_s = 60}).block == 1);
  CHECK(Steady({0.05, 0.1}).plan({.budget_s = 60}).block == 100);
  const TurnPlan exact = Steady({0.1, 0.1}).plan({.timed_steps = 770, .budget_s = 60});
  CHECK(exact.block * exact.rounds == 770);
  Steady given({20, 22});
  given.paces = {{.warmup_steps = 7}, {.warmup_steps = 1}};
  warm_up(given.lineup, {.budget_s = 60}, given.paces);
  CHECK(given.contenders[0].told.steps_run == 7);
  CHECK(given.contenders[1].told.steps_run == 1);
}

TEST_CASE("a slow first step is not taken for the pace of the others") {
  double clock_s = 0;
  ScriptedContender contender([](int step) { return step == 0 ? 1500 : 20; }, clock_s);
  Pace pace;
  warm_up({&contender}, {.budget_s = 15}, {&pace, 1});
  CHECK(pace.step_ms == 20);
}

TEST_CASE("a loader's turns are long, and the first begins by using up its lead") {
  for (const double step_ms : {2.0, 20.0, 2000.0}) {
    Steady steady({step_ms, step_ms});
    ScriptedContender& loading = steady.contenders[1];
    loading.told.batches_ahead = 8;
    loading.told.loaded.steps_vary = true;
    std::vector<std::pair<int, int>> turns;
    loading.on_turn = [&](int count, int lead_in) { turns.emplace_back(count, lead_in); };
    std::mt19937 random(1);
    take_turns(steady.lineup, steady.plan({.budget_s = 60}), random);
    CAPTURE(step_ms, turns);
    CHECK(turns.front().second == 16);
    CHECK(turns.front().first % 8 == 0);
    for (const auto& [count, lead_in] : turns | std::views::drop(1))
      CHECK((count >= 80 && count * step_ms >= 500 && lead_in == 0));
  }
}

}  // namespace userbench
