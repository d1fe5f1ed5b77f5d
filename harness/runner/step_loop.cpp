#include "runner/step_loop.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "runner/stopping.hpp"

namespace userbench {
namespace {

constexpr int kDefaultProfiledSteps = 3;

class StepLoop {
 public:
  StepLoop(Worker& worker, const StepPlan& plan, ProcessSamples& samples,
           const PhaseObserver& observe)
      : worker_(worker), plan_(plan), samples_(samples), observe_(observe) {
    if (plan.profiling.enabled)
      to_record_.assign(plan.profiling.steps.begin(), plan.profiling.steps.end());
  }

  void run() {
    samples_.warmup_stop_reason = run_phase("warming up", samples_.warmup_ms, [&] {
      return decide_warmup(plan_.pacing, samples_.warmup_ms);
    });
    samples_.stop_reason = run_phase("timing", samples_.steps_ms, [&] {
      return decide_timing(plan_.pacing, samples_.warmup_ms, samples_.steps_ms, plan_.wanted_steps);
    });
    if (plan_.profiling.enabled && plan_.profiling.steps.empty()) {
      to_record_.resize(kDefaultProfiledSteps);
      std::iota(to_record_.begin(), to_record_.end(), next_index_);
    }
    finish_recording();
  }

 private:
  template <class Rule>
  std::string_view run_phase(std::string_view phase, std::vector<double>& kept_ms,
                             const Rule& decide) {
    while (true) {
      const Decision decision = decide();
      if (decision.more_steps == 0) return decision.reason;
      observe_(phase, decision.progress);
      if (record_if_due()) continue;
      const bool is_first = next_index_ == 0;
      const Stepped stepped = step_unrecorded(decision.more_steps);
      kept_ms.insert(kept_ms.end(), stepped.steps_ms.begin(), stepped.steps_ms.end());
      samples_.peak_rss_bytes = std::max(samples_.peak_rss_bytes, stepped.peak_rss_bytes);
      if (is_first) samples_.first_step_ms = stepped.steps_ms.front();
    }
  }

  /// Steps between here and the last one to record are run, and count as nothing.
  void finish_recording() {
    const int first_index = next_index_;
    while (!to_record_.empty()) {
      observe_("profiling", static_cast<double>(next_index_ - first_index) /
                                (to_record_.back() + 1 - first_index));
      if (!record_if_due()) step_unrecorded(1);
    }
  }

  bool record_if_due() {
    if (to_record_.empty() || to_record_.front() != next_index_) return false;
    worker_.step({.count = 1, .record = true, .options = plan_.profiling.record});
    to_record_.pop_front();
    ++next_index_;
    return true;
  }

  /// Stops short of the next step to record.
  Stepped step_unrecorded(int count) {
    if (!to_record_.empty()) count = std::min(count, to_record_.front() - next_index_);
    next_index_ += count;
    return worker_.step({.count = count});
  }

  Worker& worker_;
  const StepPlan& plan_;
  ProcessSamples& samples_;
  const PhaseObserver& observe_;
  std::deque<int> to_record_;
  int next_index_ = 0;
};

}  // namespace

void run_steps(Worker& worker, const StepPlan& plan, ProcessSamples& samples,
               const PhaseObserver& observe) {
  StepLoop(worker, plan, samples, observe).run();
}

}  // namespace userbench
