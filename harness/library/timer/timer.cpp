#include "userbench/timer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "base/statistics.hpp"
#include "library/timer/libtorch.hpp"
#include "os/time/clock.hpp"

namespace userbench {
namespace {

// These follow torch.utils.benchmark, so that the two pick the same blocks.
constexpr double kShortestBlock = 1e-9;
constexpr double kLargestOverhead = 1e-4;
constexpr double kMostBlocks = 1000;
constexpr std::int64_t kLargestNumber = 1'000'000'000;
constexpr double kAdaptiveSizingTime = 0.05;
constexpr std::size_t kFewestAdaptiveBlocks = 4;

void require(bool holds, const char* problem) {
  if (!holds) throw std::invalid_argument(problem);
}

bool is_duration(double seconds) { return std::isfinite(seconds) && seconds >= 0; }

int checked_threads(const TaskSpec& task) {
  require(task.num_threads >= 1, "num_threads must be 1 or more");
  return task.num_threads;
}

/// Times the blocks of one measurement, with the task's number of threads.
class TimedBlocks {
 public:
  TimedBlocks(const TaskSpec& task, const Loop& loop, const std::function<double()>& clock)
      : task_(task), loop_(loop), clock_(clock), threads_(checked_threads(task)) {}

  [[nodiscard]] double time(std::int64_t number) const {
    const double start = now();
    loop_(number);
    return std::max(now() - start, kShortestBlock);
  }

  /// Times blocks of a size that suits `budget`, until `is_enough(result, total_seconds)` is true.
  template <class IsEnough>
  [[nodiscard]] Measurement take(double budget, const BlockCallback& callback,
                                 const IsEnough& is_enough) const {
    const double shortest = shortest_block(budget);
    Measurement result{.number_per_run = number_for(shortest, 1), .task_spec = task_};
    double total = 0;
    do {
      const double seconds = time(result.number_per_run);
      if (callback) callback(result.number_per_run, seconds);
      result.raw_times.push_back(seconds);
      total += seconds;
      if (seconds * 10 >= shortest) continue;
      // Slow first runs, as when a model compiles itself, made the blocks too short. Resize them.
      if (result.number_per_run < kLargestNumber) {
        result.number_per_run = number_for(shortest, result.number_per_run * 10);
        result.raw_times.clear();
        total = 0;
      } else if (result.raw_times.size() >= kFewestAdaptiveBlocks) {
        break;  // no number of runs takes any time, so the blocks would never add up
      }
    } while (result.raw_times.empty() || !is_enough(result, total));
    return result;
  }

 private:
  [[nodiscard]] double now() const { return clock_ ? clock_() : seconds_since(started_); }

  /// A block must be long enough to hide the clock's cost, unless that would overrun the budget.
  [[nodiscard]] double shortest_block(double budget) const {
    std::array<double, 5> empty{};
    for (double& seconds : empty) seconds = time(0);
    return std::min(budget, std::max(median(empty) / kLargestOverhead, budget / kMostBlocks));
  }

  [[nodiscard]] std::int64_t number_for(double shortest, std::int64_t number) const {
    while (number < kLargestNumber && time(number) < shortest) number *= 10;
    return number;
  }

  const TaskSpec& task_;
  const Loop& loop_;
  const std::function<double()>& clock_;
  ThreadCountScope threads_;
  Clock::time_point started_ = Clock::now();
};

}  // namespace

Timer Timer::of_loop(TaskSpec task, Loop loop) {
  Timer timer;
  timer.task_ = std::move(task);
  timer.loop_ = std::move(loop);
  return timer;
}

Timer& Timer::set_clock(std::function<double()> clock) {
  clock_ = std::move(clock);
  return *this;
}

Measurement Timer::timeit(std::int64_t number) const {
  require(number >= 1, "number must be 1 or more");
  const TimedBlocks blocks(task_, loop_, clock_);
  loop_(std::max<std::int64_t>(number / 100, 2));
  return {number, {blocks.time(number)}, task_};
}

Measurement Timer::blocked_autorange(const BlockedOptions& options) const {
  require(is_duration(options.min_run_time), "min_run_time must be finite, and not negative");
  return TimedBlocks(task_, loop_, clock_)
      .take(options.min_run_time, options.callback,
            [&](const Measurement&, double total) { return total >= options.min_run_time; });
}

Measurement Timer::adaptive_autorange(const AdaptiveOptions& options) const {
  require(is_duration(options.min_run_time) && is_duration(options.max_run_time),
          "min_run_time and max_run_time must be finite, and not negative");
  require(options.threshold >= 0, "threshold must not be negative");
  std::size_t next_check = kFewestAdaptiveBlocks;
  const auto is_enough = [&](const Measurement& result, double total) {
    if (total > options.max_run_time) return true;
    const std::size_t blocks = result.raw_times.size();
    if (blocks < next_check || total < options.min_run_time) return false;
    // Each check sorts all the blocks, so with thousands of them it is made only now and then.
    next_check = blocks + 1 + (blocks / 100);
    return result.meets_confidence(options.threshold);
  };
  return TimedBlocks(task_, loop_, clock_).take(kAdaptiveSizingTime, options.callback, is_enough);
}

}  // namespace userbench
