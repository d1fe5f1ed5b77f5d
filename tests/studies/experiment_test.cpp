// Whole experiments on scripted contenders, with a fake clock.

#include "studies/experiment/experiment.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "run/steps/step_driver.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/contenders.hpp"

namespace userbench {
namespace {

/// Which process a step belongs to.
struct Process {
  std::size_t variant;
  Heap heap;
  int lineup;
};

struct Script {
  std::function<double(const Process&, int step)> step_ms;
  double start_s = 2;
  bool steps_vary = false;
  std::function<std::int64_t(const Process&)> faults_per_step;
};

class ScriptedStarter : public Starter {
 public:
  explicit ScriptedStarter(Script script) : script_(std::move(script)) {}

  Lineup start(const StartRequest& request) override {
    clock_s_ = script_.start_s;
    ++lineups_;
    return mapped(request.positions, [&](std::size_t variant) -> Contender* {
      const Process process{variant, request.heap, lineups_};
      ScriptedContender& made = live_.emplace_back(
          [this, process](int step) { return script_.step_ms(process, step); }, clock_s_);
      made.told.loaded.steps_vary = script_.steps_vary;
      if (script_.faults_per_step) made.faults_per_step = script_.faults_per_step(process);
      return &made;
    });
  }
  std::optional<std::size_t> end() override {
    live_.clear();
    return std::nullopt;
  }
  [[nodiscard]] double lineup_s() const override { return clock_s_; }

 private:
  Script script_;
  std::deque<ScriptedContender> live_;
  double clock_s_ = 0;
  int lineups_ = 0;
};

struct Ran {
  ComparisonRow latency;
  ComparisonRow sustained;
  Verdict verdict;
  Heap heap;
  std::size_t lineups;
  double spent_s;
};

Ran run(const Script& script, Budget budget = {60}, bool may_steady_heap = false,
        double threshold = 0.03) {
  StepDriver driver;
  Experiment experiment(std::vector<Variant>(2), driver,
                        {.threshold = [=](const ComparisonRow&) { return threshold; },
                         .budget = budget,
                         .may_steady_heap = may_steady_heap,
                         .doubts_page_faults = true},
                        std::make_unique<ScriptedStarter>(script));
  experiment.run(nullptr, nullptr);
  const std::vector<ComparisonRow> rows = experiment.rows();
  return {rows.at(0),
          rows.at(1),
          Comparison{.rows = rows}.verdict(),
          experiment.tally().heap(),
          experiment.tally().size(),
          experiment.spent_s()};
}

}  // namespace

TEST_CASE("work in one step of many regresses the sustained time by its true ratio") {
  const int period = GENERATE(2, 10, 50, 300);
  const double ratio = GENERATE(1.2, 2.0, 6.0);
  CAPTURE(period, ratio);
  const auto step_ms = [&](const Process& process, int step) {
    return 5 *
           (process.variant == 1 && step % period == period - 1 ? 1 + (period * (ratio - 1)) : 1);
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.1, .steps_vary = true});
  CHECK(ran.verdict == Verdict::kRegressed);
  CHECK_THAT(ran.sustained.ratio.value(), WithinRel(ratio, 0.005));
  CHECK(ran.sustained.longest_period >= period);
  if (period > 2)
    CHECK(ran.sustained.note == fmt::format("the treatment has a slow step in every {}", period));
}

TEST_CASE("work that makes a step less than twice as long counts too, if it recurs") {
  const double usual_ms = GENERATE(15.0, 100.0);
  const double factor = GENERATE(1.4, 1.9);
  CAPTURE(usual_ms, factor);
  const auto step_ms = [&](const Process& process, int step) {
    return usual_ms * (process.variant == 1 && step % 20 == 19 ? factor : 1);
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.3, .steps_vary = true}, {60}, false, 0.01);
  CHECK(ran.sustained.verdict == Verdict::kRegressed);
}

TEST_CASE("a plain change in even steps is confirmed by short pairs") {
  const auto step_ms = [](const Process& process, int) { return process.variant == 1 ? 24 : 20; };
  const Ran ran = run({.step_ms = step_ms, .steps_vary = true});
  CHECK(ran.verdict == Verdict::kRegressed);
  CHECK(ran.spent_s < 25);
}

TEST_CASE("a pair ends once more rounds could not matter, and not while its rounds scatter") {
  const auto seconds_for = [](double noise) {
    std::array randoms{std::mt19937(1), std::mt19937(2)};
    const auto step_ms = [&](const Process& process, int) {
      return 2 * std::lognormal_distribution(0.0, noise)(randoms.at(process.variant));
    };
    const Ran ran = run({.step_ms = step_ms, .start_s = 0.6});
    CHECK(ran.verdict == Verdict::kUnchanged);
    return ran.spent_s;
  };
  CHECK(seconds_for(0.005) < 0.6 * seconds_for(0.1));
}

TEST_CASE("quicker steps do not hide rare work that outweighs them") {
  const auto step_ms = [](const Process& process, int step) {
    if (process.variant == 0) return 3.0;
    return step % 100 == 99 ? 302.0 : 2.0;
  };
  CHECK(run({.step_ms = step_ms, .start_s = 1}).sustained.verdict == Verdict::kRegressed);
}

TEST_CASE("stalls do not keep equal sides from being unchanged, and hide no work of a side's own") {
  enum Work : std::uint8_t { kNone, kAtOneStep, kAtRandom };
  const Work work = GENERATE(kNone, kAtOneStep, kAtRandom);
  CAPTURE(work);
  const unsigned seed = GENERATE(1U, 2U, 3U);
  // The order of the turns is random, so each side has its own seeded draws.
  std::array randoms{std::mt19937(seed), std::mt19937(seed + 100)};
  const auto step_ms = [&](const Process& process, int step) {
    const auto in_one_of = [&](unsigned steps) {
      return randoms.at(process.variant)() % steps == 0;
    };
    const bool works = work == kAtOneStep ? step % 25 == 20 : work == kAtRandom && in_one_of(6);
    return 15.0 + (in_one_of(30) ? 6 : 0) + (process.variant == 1 && works ? 4 : 0);
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.3}, {60}, false, 0.003);
  CHECK(ran.latency.verdict == Verdict::kUnchanged);
  CHECK((ran.verdict == Verdict::kUnchanged) == (work == kNone));
}

TEST_CASE("light work that only the first pair was long enough to meet still counts") {
  const int period = GENERATE(150, 250, 350);
  CAPTURE(period);
  const auto step_ms = [&](const Process& process, int step) {
    return 5 * (process.variant == 1 && step % period == period - 1 ? 1 + (0.04 * period) : 1);
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.1, .steps_vary = true});
  CHECK(ran.sustained.verdict == Verdict::kRegressed);
  CHECK_THAT(ran.sustained.ratio.value(), WithinRel(1.04, 0.01));
}

TEST_CASE("recurring work is found in a model that was not known to vary, and in a short budget") {
  const auto step_ms = [](const Process& process, int step) {
    return process.variant == 1 && step % 50 == 49 ? 255 : 5;
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.1}, {20});
  CHECK_THAT(ran.sustained.ratio.value(), WithinRel(2, 1e-6));
  CHECK(ran.latency.ratio == 1);
  CHECK_FALSE(ran.sustained.longest_period);
}

TEST_CASE("equal sides with the same recurring work are unchanged") {
  const Ran ran = run({.step_ms = [](const Process&, int step) { return step % 50 == 0 ? 300 : 5; },
                       .start_s = 0.1,
                       .steps_vary = true});
  CHECK(ran.verdict == Verdict::kUnchanged);
}

TEST_CASE("a doubling of a model that starts slowly ends after two pairs") {
  const Ran ran =
      run({.step_ms = [](const Process& process,
                         int) { return process.variant == 0 ? 10 : 18 + (3 * process.lineup); },
           .start_s = 12},
          {25});
  CHECK(ran.verdict == Verdict::kRegressed);
  CHECK(ran.lineups == 2);
}

TEST_CASE("only a default budget is extended, and only for an estimate past the threshold") {
  const auto swinging_about = [](double ratio) {
    return Script{[=](const Process& process, int) {
      return 10 * (process.variant == 0 ? 1 : ratio * (process.lineup % 2 == 0 ? 1.15 : 1 / 1.15));
    }};
  };
  const Ran typed = run(swinging_about(1.15), Budget::of(60, false));
  CHECK(typed.verdict == Verdict::kInconclusive);
  CHECK(typed.spent_s <= 60);
  const Ran extended = run(swinging_about(1.15), Budget::of(60, true));
  CHECK(extended.verdict == Verdict::kRegressed);
  CHECK((extended.spent_s > 60 && extended.spent_s <= 180));
  CHECK(run(swinging_about(1), Budget::of(60, true)).spent_s <= 70);
}

TEST_CASE("stalls at other steps in each process do not lengthen the lineups") {
  const auto step_ms = [](const Process& process, int step) {
    const int own = step + (7 * process.lineup) + (3 * static_cast<int>(process.variant));
    const bool is_stalled = own * own % 29 == 4 || own % 41 == 0;
    return (process.variant == 0 ? 35 : 37) * (is_stalled ? 12.0 : 1.0);
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 1});
  CHECK(ran.verdict == Verdict::kRegressed);
  CHECK(ran.spent_s < 40);
}

TEST_CASE("a change that only the ordinary heap shows is the one that counts") {
  const double ratio = GENERATE(1.06, 1.16, 0.7);
  CAPTURE(ratio);
  const auto step_ms = [&](const Process& process, int) {
    return process.variant == 1 && process.heap == Heap::kOrdinary ? 20 * ratio : 20;
  };
  const Ran ran = run({step_ms}, {60}, true);
  CHECK(ran.heap == Heap::kOrdinary);
  CHECK(ran.verdict == (ratio > 1 ? Verdict::kRegressed : Verdict::kImproved));
  CHECK_THAT(ran.latency.ratio.value(), WithinRel(ratio, 1e-9));
}

TEST_CASE("a steady heap cannot bring a change just under the threshold") {
  const auto step_ms = [](const Process& process, int) {
    return process.variant == 0 ? 20 : 20 * (process.heap == Heap::kOrdinary ? 1.04 : 1.025);
  };
  CHECK(run({step_ms}, {60}, true).verdict == Verdict::kRegressed);
}

TEST_CASE("a steady heap narrows the interval where the ordinary one is only lucky") {
  const auto step_ms = [](const Process& process, int) {
    const bool is_unlucky =
        process.heap == Heap::kOrdinary && process.variant == 1 && process.lineup == 1;
    return is_unlucky ? 32 : 20;
  };
  const Ran ran = run({step_ms}, {120}, true);
  CHECK(ran.heap == Heap::kSteady);
  CHECK(ran.verdict == Verdict::kUnchanged);
  CHECK(ran.latency.pairs.size() == 5);
}

TEST_CASE("two stray steady pairs do not leave the verdict to a heap that is all luck") {
  const auto step_ms = [](const Process& process, int) {
    if (process.variant == 0) return 20.0;
    if (process.heap == Heap::kSteady) return process.lineup <= 3 ? 19.5 : 20.0;
    return std::array{25.0, 20.0, 16.0}.at(static_cast<std::size_t>(process.lineup % 3));
  };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.3}, {60}, true);
  CHECK(ran.heap == Heap::kSteady);
  CHECK(ran.verdict == Verdict::kUnchanged);
}

TEST_CASE("page faults that strike one side twice by chance are no change, unless they go on") {
  const std::size_t side = GENERATE(0U, 1U);
  const int last_unlucky = GENERATE(2, 4, 1000);
  const bool may_steady_heap = GENERATE(false, true);
  CAPTURE(side, last_unlucky, may_steady_heap);
  const auto is_unlucky = [&](const Process& process) {
    return process.heap == Heap::kOrdinary && process.variant == side &&
           process.lineup <= last_unlucky;
  };
  const Ran ran = run(
      {.step_ms = [&](const Process& process, int) { return is_unlucky(process) ? 28 : 15; },
       .start_s = 0.3,
       .faults_per_step = [&](const Process& process) { return is_unlucky(process) ? 6000 : 0; }},
      {60}, may_steady_heap);
  const Verdict lasting = side == 1 ? Verdict::kRegressed : Verdict::kImproved;
  CHECK(ran.verdict == (last_unlucky == 1000 ? lasting : Verdict::kUnchanged));
}

TEST_CASE("a control that is often or always unlucky does not excuse added work") {
  const int lucky_every = GENERATE(5, 1000);
  const auto step_ms = [&](const Process& process, int) {
    const bool is_unlucky = process.heap == Heap::kOrdinary && process.lineup % lucky_every != 0;
    if (process.variant == 1) return 16.2;
    return is_unlucky ? 28.0 : 15.0;
  };
  const auto faults = [&](const Process& process) { return step_ms(process, 0) > 20 ? 6000 : 0; };
  const Ran ran = run({.step_ms = step_ms, .start_s = 0.3, .faults_per_step = faults}, {60}, true);
  CHECK(ran.verdict == Verdict::kRegressed);
}

TEST_CASE("twice the work with twice the page faults still ends after two pairs") {
  const Ran ran =
      run({.step_ms = [](const Process& process, int) { return 28 << process.variant; },
           .faults_per_step = [](const Process& process) { return 9000 << process.variant; }},
          {60}, true);
  CHECK(ran.verdict == Verdict::kRegressed);
  CHECK(ran.lineups == 2);
}

TEST_CASE("a change too large for a steady heap's luck ends after one pair on each heap") {
  const auto slower_on = [](std::optional<Heap> heap) {
    return Script{[=](const Process& process, int) {
      return process.variant == 1 && heap.value_or(process.heap) == process.heap ? 30 : 20;
    }};
  };
  const Ran both = run(slower_on(std::nullopt), {60}, true);
  CHECK((both.verdict == Verdict::kRegressed && both.heap == Heap::kOrdinary));
  CHECK(both.lineups <= 3);
  CHECK(run(slower_on(Heap::kOrdinary), {60}, true).lineups >= 5);
}

TEST_CASE("a slow start is no regression") {
  const auto step_ms = [](const Process& process, int step) {
    return process.variant == 1 && step < 15 ? 20 : 10;
  };
  CHECK(run({.step_ms = step_ms, .start_s = 0.2}, {60}, true).latency.verdict !=
        Verdict::kRegressed);
}

TEST_CASE("slow steps are warmed up only as long as the first process needed") {
  CHECK(count_cold_steps(std::vector{900.0, 101.0, 99.0}, std::vector{100.0}) == 1);
  CHECK(count_cold_steps(std::vector{900.0, 100.0, 400.0}, std::vector{100.0}) == 3);
  CHECK(count_cold_steps(std::vector{9.0, 1.0, 1.0}, std::vector{1.0}) == 3);
}

TEST_CASE("an entry of a race is not warmed up for as long as its rival") {
  const auto steps_taken = [](TurnStyle style) {
    double clock_s = 0;
    ScriptedContender known([](int) { return 100.0; }, clock_s);
    ScriptedContender unknown([](int) { return 100.0; }, clock_s);
    std::array paces{Pace{.step_ms = 100, .cold_steps = 1}, Pace{}};
    warm_up({&known, &unknown}, {.budget_s = 60, .style = style}, paces);
    return std::pair(known.facts().steps_run, unknown.facts().steps_run);
  };
  CHECK(steps_taken(TurnStyle::kEqualTimes) == std::pair(1, 3));
  CHECK(steps_taken(TurnStyle::kEqualSteps) == std::pair(3, 3));
}

TEST_CASE("a budget too small for a steady heap goes wholly to the ordinary one") {
  const Ran ran = run({[](const Process&, int) { return 20; }}, {10}, true);
  CHECK(ran.heap == Heap::kOrdinary);
  CHECK(ran.latency.pairs.size() == ran.lineups);
}

}  // namespace userbench
