#include <algorithm>

#include "run/steps/step_loop.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Instances of different speeds on a clock of their own.
class SimulatedInstances : public Instances {
 public:
  struct Batch {
    double start_ms;
    double end_ms;
    int count;
  };

  explicit SimulatedInstances(std::vector<double> step_ms)
      : batches(step_ms.size()), step_ms_(std::move(step_ms)) {}

  [[nodiscard]] std::size_t count() const override { return step_ms_.size(); }
  Worker& at(std::size_t /*index*/) override { throw std::logic_error("not simulated"); }
  std::vector<Loaded> load(const LoadRequest& /*request*/) override { return {}; }

  void start_steps(std::size_t index, const StepRequest& request) override {
    batches[index].push_back({now_ms_, now_ms_ + (request.count * step_ms_[index]), request.count});
    busy_.push_back(index);
  }

  Reply next_reply() override {
    const std::size_t index =
        std::ranges::min(busy_, {}, [&](std::size_t each) { return batches[each].back().end_ms; });
    std::erase(busy_, index);
    now_ms_ = batches[index].back().end_ms;
    const bool is_paused = pauses_at(++replies_);
    const auto steps = static_cast<std::size_t>(batches[index].back().count);
    return {index, {std::vector(steps, is_paused ? 1e6 : step_ms_[index])}, is_paused};
  }

  std::vector<std::vector<Batch>> batches;
  std::function<bool(int reply)> pauses_at = [](int) { return false; };

 private:
  std::vector<double> step_ms_;
  std::vector<std::size_t> busy_;
  double now_ms_ = 0;
  int replies_ = 0;
};

std::vector<ProcessSamples> run(SimulatedInstances& instances, const Pacing& pacing) {
  std::vector<ProcessSamples> samples(instances.count());
  std::vector<Pacer> pacers;
  pacers.reserve(samples.size());
  for (ProcessSamples& own : samples) pacers.emplace_back(StepPlan{pacing}, own);
  run_steps(instances, pacers, [](std::string_view, double) {});
  return samples;
}

}  // namespace

TEST_CASE("instances start timing together, and the quick one stays busy until the slow one ends") {
  SimulatedInstances instances({100, 700});
  const std::vector<ProcessSamples> samples = run(instances, {2, 5});
  CHECK(samples[0].steps_ms == std::vector<double>(5, 100));
  CHECK(samples[1].steps_ms == std::vector<double>(5, 700));

  const auto& quick = instances.batches[0];
  const auto& slow = instances.batches[1];
  const double timing_starts_ms = slow.back().end_ms - (5 * 700);
  CHECK(std::ranges::count(quick, timing_starts_ms, &SimulatedInstances::Batch::start_ms) == 1);
  CHECK(quick.back().end_ms >= slow.back().end_ms);
  for (std::size_t batch = 1; batch < quick.size(); ++batch)
    CHECK(quick[batch].start_ms == quick[batch - 1].end_ms);
}

TEST_CASE("steps that span a pause are done again") {
  SimulatedInstances instances({500});
  instances.pauses_at = [](int reply) { return reply == 3; };
  const ProcessSamples samples = run(instances, {1, 4}).front();
  CHECK(samples.steps_ms == std::vector<double>(4, 500));
  CHECK(samples.redone_steps == 1);

  SimulatedInstances pair({10, 30});
  pair.pauses_at = [](int reply) { return reply == 1; };
  CHECK(mapped(step_together(pair, 2), &Stepped::steps_ms) ==
        std::vector<std::vector<double>>{{10, 10}, {30, 30}});
}

TEST_CASE("steps that are always paused end the case") {
  SimulatedInstances instances({500});
  instances.pauses_at = [](int) { return true; };
  CHECK_THROWS_WITH(run(instances, {1, 4}), ContainsSubstring("cpulimit"));
}

}  // namespace userbench
