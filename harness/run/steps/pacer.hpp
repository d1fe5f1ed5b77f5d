#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "os/process/pauses.hpp"
#include "run/plan.hpp"
#include "run/steps/trends.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

struct StepPlan {
  Pacing pacing;
  Profiling profiling;
  /// Unless the pacing ends it sooner, timing goes on to at least this many steps.
  std::size_t wanted_steps = 0;
  /// The CPUs that the process is pinned to, if it is.
  std::vector<int> cpus;
  /// On a GPU the host's work on a step overlaps the one before, but only within one request.
  bool steps_overlap = false;
};

/// Decides which steps one process runs next, and files what they give.
class Pacer {
 public:
  enum class Phase : std::uint8_t { kWarmup, kTiming, kProfiling };

  Pacer(StepPlan plan, ProcessSamples& samples);

  void begin(Phase phase);

  /// Returns nothing once the phase is over.
  std::optional<StepRequest> next_steps();
  /// Returns steps that are not measured, to run while other processes finish the phase.
  StepRequest steps_while_waiting();
  /// Takes the reply to the last request.
  void accept(const Instances::Reply& reply);

  [[nodiscard]] bool is_phase_over() const { return is_phase_over_; }
  /// The progress of the phase goes from 0 to 1.
  [[nodiscard]] double progress() const { return progress_; }
  /// Returns the recorded steps that spanned a pause, which cannot be taken back.
  [[nodiscard]] const std::vector<int>& paused_recordings() const { return paused_recordings_; }

  /// Returns what the worker has said of how it runs the model.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const FileHashes& sources() const { return sources_; }

 private:
  [[nodiscard]] bool is_profile_enough() const;
  int steps_wanted();
  [[nodiscard]] int steps_to_overlap() const;
  /// Records the next step instead if that is due, and else stops short of the next that is.
  StepRequest request(int count, std::vector<double>* kept_ms);

  StepPlan plan_;
  ProcessSamples* samples_;
  Phase phase_ = Phase::kWarmup;
  bool is_phase_over_ = false;
  double progress_ = 0;
  std::deque<int> to_record_;
  int next_index_ = 0;
  int phase_first_index_ = 0;
  Usage machine_before_timing_;

  /// Where the times of the request under way will go. It is null if they are to be discarded.
  std::vector<double>* kept_ms_ = nullptr;
  bool is_recording_ = false;
  PauseWatch pauses_;

  RedoLimit redo_limit_;
  double last_step_ms_ = 0;
  std::vector<int> paused_recordings_;
  std::vector<std::string> notes_;
  FileHashes sources_;
  std::vector<PeakReading> peaks_;
};

}  // namespace userbench
