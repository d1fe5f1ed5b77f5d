#pragma once

#include "base/non_copyable.hpp"
#include "run/driver.hpp"
#include "run/steps/outputs.hpp"

namespace userbench {

/// One of the cases that an experiment compares. The first of them is the baseline.
struct Variant {
  /// Errors start with this name, unless it is empty.
  std::string name;
  CaseSpec spec;
};

/// Some of an experiment's variants, by their positions. The baseline comes first.
using Positions = std::vector<std::size_t>;

/// The ordinary heap is the one that the user's program has. A steady one varies less by chance.
enum class Heap : std::uint8_t { kOrdinary, kSteady };

/// A runtime that compiles as it runs has usually done so by its third step.
inline constexpr int kWarmupSteps = 3;

/// What a variant's processes have told of themselves so far.
struct ProcessFacts {
  Fields environment;
  /// Its notes and sources include those that steps added.
  Loaded loaded;
  /// The files that its spec names, as they were when it started.
  FileHashes named_files;
  /// The time of its exports when they were made, of loading, and of its first step.
  double prepare_s = 0;
  int steps_run = 0;
  /// There are at most kWarmupSteps of these.
  std::vector<double> first_steps_ms;
  double last_step_ms = 0;
  int batches_ahead = 0;
  std::int64_t peak_bytes = 0;
  /// A reason to doubt its last turn.
  std::string warning;

  /// Returns all the user's files that it has read.
  [[nodiscard]] FileHashes inputs() const {
    FileHashes all = loaded.sources.hashes;
    all.insert(named_files.begin(), named_files.end());
    return all;
  }
};

/// Loaded processes of one variant, which run only during a call.
class Contender : public Interface {
 public:
  /// The turn has a time for each of its `count` steps. They follow `lead_in` others without a
  /// pause.
  virtual Turn take_turn(int count, int lead_in = 0) = 0;
  [[nodiscard]] virtual const ProcessFacts& facts() const = 0;

  /// This must come before any turn.
  virtual OutputTrace trace_outputs(int /*losses*/) { return {}; }
  /// Returns a warning if the last step's output was not finite.
  virtual std::optional<std::string> look_for_lost_values() { return std::nullopt; }
  virtual Profile profile(int /*count*/) { throw Unsupported("it cannot be profiled"); }
  /// Records one step, and returns the bytes of the tensors that it made, if the worker can tell.
  virtual std::optional<std::int64_t> allocated_bytes() { return std::nullopt; }
};

/// One set of processes that take turns, with a contender for each variant that takes part.
using Lineup = std::vector<Contender*>;

struct StartRequest {
  Positions positions;
  Heap heap = Heap::kOrdinary;
  std::function<fs::path(std::size_t variant)> log_of;
  std::function<CaseDeadline()> deadline;
  /// It will not be timed, so compiled code may hold the profiler's marks.
  bool is_only_profiled = false;
};

/// Gives an experiment its lineups, one at a time, and keeps the time that they take.
class Starter : public Interface {
 public:
  /// Returns loaded contenders, which last until end().
  virtual Lineup start(const StartRequest& request) = 0;
  /// This is called once the lineup has warmed up.
  virtual void note_warm() {}
  /// Returns the variant whose process failed, if one did.
  virtual std::optional<std::size_t> end() = 0;
  /// If the last lineup may have failed because its processes were alive together, this returns a
  /// starter whose processes never are.
  [[nodiscard]] virtual std::unique_ptr<Starter> one_at_a_time(std::string_view /*error*/) const {
    return nullptr;
  }
  /// This is called after the last lineup.
  virtual void close() {}

  /// Returns the time since start(), without exports, which happen once and are no part of a
  /// budget.
  [[nodiscard]] virtual double lineup_s() const = 0;
  /// Returns the part of that time which later lineups will not need.
  [[nodiscard]] virtual double unrepeated_s() const { return 0; }
  /// Returns about how long the processes that have yet to start will take to do so.
  [[nodiscard]] virtual double pending_s() const { return 0; }
  /// Returns a sentence on how processes were made, if there is anything to say.
  [[nodiscard]] virtual std::string method() const { return ""; }
};

}  // namespace userbench
