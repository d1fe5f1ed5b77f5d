#include "run/workers/instances.hpp"

#include "base/errors.hpp"

namespace userbench {

std::vector<Description> Instances::describe(const std::string& allocator) {
  std::vector<Description> all;
  for (std::size_t index = 0; index < count(); ++index) {
    const auto active =
        field<std::string>(all.emplace_back(at(index).describe()).environment, "allocator");
    if (allocator.empty() || active == allocator) continue;
    throw Failure(
        "the allocator {} did not take effect, as the worker {}; see its log, and use a worker "
        "that can load it or drop --allocator",
        allocator, active ? "runs on " + *active : "does not say which it has");
  }
  return all;
}

int waiting_steps(double step_ms) {
  // This is long beside a request's round trip, and short enough not to hold up the next phase.
  constexpr double kWaitMs = 5;
  constexpr double kMost = 10'000;
  return step_ms > 0 ? static_cast<int>(std::clamp(kWaitMs / step_ms, 1.0, kMost)) : 1;
}

void RedoLimit::note(bool was_paused) {
  constexpr int kMostInARow = 20;
  in_a_row_ = was_paused ? in_a_row_ + 1 : 0;
  if (in_a_row_ < kMostInARow) return;
  throw Failure(
      "its steps were stopped and continued {} times in a row; run it without cpulimit or the like",
      kMostInARow);
}

}  // namespace userbench
