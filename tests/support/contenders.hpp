#pragma once

#include <deque>
#include <functional>
#include <numeric>

#include "studies/experiment/contender.hpp"

namespace userbench {

/// Its steps take as long as a function of their index says, on a clock that the test owns.
class ScriptedContender : public Contender {
 public:
  ScriptedContender(std::function<double(int step)> step_ms, double& clock_s)
      : step_ms_(std::move(step_ms)), clock_s_(&clock_s) {}

  Turn take_turn(int count, int lead_in = 0) override {
    if (on_turn) on_turn(count, lead_in);
    std::vector<double> steps_ms;
    for (int done = 0; done < lead_in + count; ++done) {
      told.last_step_ms = step_ms_(told.steps_run++);
      *clock_s_ += told.last_step_ms / 1e3;
      if (done >= lead_in) steps_ms.push_back(told.last_step_ms);
    }
    Turn turn{{latency_series(steps_ms)}, steps_ms};
    turn.reply.usage.page_faults = faults_per_step * count;
    return turn;
  }
  [[nodiscard]] const ProcessFacts& facts() const override { return told; }

  ProcessFacts told;
  std::int64_t faults_per_step = 0;
  std::function<void(int count, int lead_in)> on_turn;

 private:
  std::function<double(int)> step_ms_;
  double* clock_s_;
};

}  // namespace userbench
