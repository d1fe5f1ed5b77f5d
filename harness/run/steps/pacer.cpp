#include "run/steps/pacer.hpp"

#include <cmath>
#include <numeric>

#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "os/process/presence.hpp"
#include "run/steps/stopping.hpp"

namespace userbench {
namespace {

constexpr int kDefaultProfiledSteps = 3;
/// A longer step hardly feels the cold caches that a pause before it leaves.
constexpr double kLongestColdStepMs = 100;

}  // namespace

Pacer::Pacer(StepPlan plan, ProcessSamples& samples) : plan_(std::move(plan)), samples_(&samples) {
  if (plan_.profiling.enabled)
    to_record_.assign(plan_.profiling.steps.begin(), plan_.profiling.steps.end());
}

void Pacer::begin(Phase phase) {
  phase_ = phase;
  is_phase_over_ = false;
  phase_first_index_ = next_index_;
  if (phase == Phase::kTiming) machine_before_timing_ = machine_usage(plan_.cpus);
  if (phase == Phase::kProfiling && plan_.profiling.enabled && plan_.profiling.steps.empty()) {
    to_record_.resize(kDefaultProfiledSteps);
    std::iota(to_record_.begin(), to_record_.end(), next_index_);
  }
}

std::optional<StepRequest> Pacer::next_steps() {
  const int count = is_phase_over_ ? 0 : steps_wanted();
  is_phase_over_ = count == 0;
  if (is_phase_over_) return std::nullopt;
  if (phase_ == Phase::kProfiling) return request(count, nullptr);
  return request(count, phase_ == Phase::kWarmup ? &samples_->warmup_ms : &samples_->steps_ms);
}

StepRequest Pacer::steps_while_waiting() { return request(waiting_steps(last_step_ms_), nullptr); }

void Pacer::accept(const Instances::Reply& reply) {
  const std::vector<double>& steps_ms = reply.stepped.steps_ms;
  const bool was_paused = reply.was_continued || pauses_.was_paused();
  last_step_ms_ = steps_ms.back();
  notes_ += reply.stepped.notes;
  if (!reply.stepped.sources.files.empty()) sources_ = reply.stepped.sources.hashes;
  samples_->compilation = reply.stepped.compilation;
  if (is_recording_ && was_paused) paused_recordings_.push_back(next_index_ - 1);
  if (is_recording_ && phase_ == Phase::kProfiling && is_profile_enough()) to_record_.clear();
  if (kept_ms_ == nullptr) return;
  samples_->peak_rss_bytes = std::max(samples_->peak_rss_bytes, reply.stepped.peak_rss_bytes);
  samples_->library_bytes = reply.stepped.library_bytes;
  samples_->children_peak_bytes = reply.stepped.children_peak_bytes;
  redo_limit_.note(was_paused);
  if (was_paused) {
    samples_->redone_steps += static_cast<int>(steps_ms.size());
    return;
  }
  kept_ms_->insert(kept_ms_->end(), steps_ms.begin(), steps_ms.end());
  if (next_index_ == std::ssize(steps_ms)) samples_->first_step_ms = steps_ms.front();
  if (phase_ != Phase::kTiming) return;
  samples_->batch_sizes += reply.stepped.batch_sizes;
  append_series(samples_->series, reply.stepped.series);
  samples_->usage += reply.stepped.usage;
  if (const auto peak = reply.stepped.peak_rss_bytes) peaks_.push_back({next_index_, *peak});
  if (!samples_->rival_pid) samples_->rival_pid = rival_process();
}

/// More profiled steps only guard against a stall, and a slow step that took the usual time had
/// none.
bool Pacer::is_profile_enough() const {
  constexpr double kSlowStepMs = 1000;
  constexpr double kUsualWithin = 0.05;
  if (!plan_.profiling.steps.empty() || plan_.wanted_steps >= kStepsToSeeRecurringWork ||
      plan_.profiling.record.memory || samples_->steps_ms.empty() || last_step_ms_ < kSlowStepMs)
    return false;
  return std::abs((last_step_ms_ / median(samples_->steps_ms)) - 1) <= kUsualWithin;
}

int Pacer::steps_to_overlap() const {
  constexpr int kEnough = 32;
  if (!plan_.steps_overlap || phase_ != Phase::kTiming) return 1;
  if (const std::optional<int> count = plan_.pacing.timed_steps)
    return std::min(kEnough, *count - static_cast<int>(samples_->steps_ms.size()));
  if (last_step_ms_ <= 0) return 1;
  return static_cast<int>(
      std::min<double>(kEnough, plan_.pacing.budget_s * 1e3 / 2 / last_step_ms_));
}

int Pacer::steps_wanted() {
  if (phase_ == Phase::kProfiling) {
    if (to_record_.empty()) return 0;
    progress_ = static_cast<double>(next_index_ - phase_first_index_) /
                (to_record_.back() + 1 - phase_first_index_);
    return 1;
  }
  const bool is_warmup = phase_ == Phase::kWarmup;
  const Decision decision = is_warmup ? decide_warmup(plan_.pacing, samples_->warmup_ms)
                                      : decide_timing(plan_.pacing, samples_->warmup_ms,
                                                      samples_->steps_ms, plan_.wanted_steps);
  progress_ = decision.progress;
  if (decision.more_steps > 0) return std::max(decision.more_steps, steps_to_overlap());
  (is_warmup ? samples_->warmup_stop_reason : samples_->stop_reason) = decision.reason;
  if (is_warmup) return 0;
  samples_->usage += machine_usage(plan_.cpus).since(machine_before_timing_);
  samples_->growth_bytes_per_step = memory_growth(peaks_);
  return 0;
}

StepRequest Pacer::request(int count, std::vector<double>* kept_ms) {
  pauses_ = {};
  is_recording_ = !to_record_.empty() && to_record_.front() == next_index_;
  kept_ms_ = is_recording_ ? nullptr : kept_ms;
  if (is_recording_) {
    to_record_.pop_front();
    ++next_index_;
    // Steps that the user chose by number must be those very steps.
    const bool lead_in = plan_.profiling.steps.empty() && last_step_ms_ < kLongestColdStepMs;
    return {.count = 1, .record = true, .options = plan_.profiling.record, .lead_in = lead_in};
  }
  if (!to_record_.empty()) count = std::min(count, to_record_.front() - next_index_);
  next_index_ += count;
  return {.count = count};
}

}  // namespace userbench
