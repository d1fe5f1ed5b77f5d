#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "userbench/module_scope.hpp"
#include "userbench/schedule.hpp"

namespace torch::jit {
struct Module;
namespace mobile {
class Module;
}
}  // namespace torch::jit

namespace userbench {

class Profiler;

struct ProfilerOptions {
  bool shapes = false;
  bool memory = false;
  bool flops = false;
  /// The number of frames to keep of each operator's stack.
  int stack_depth = 0;
  /// Take the events from LibTorch's own profiler.
  bool kineto = false;
  /// If this is false, step() sums the events and frees them, so memory use stays flat.
  bool trace = true;
  /// The most events to hold at once. Any more are counted and dropped.
  std::int64_t max_events = 1'000'000;
  /// Without a schedule, every step is recorded.
  std::optional<Schedule> schedule;
  /// Called after each cycle of the schedule, whose events are then forgotten. Without this
  /// callback, the cycles add up.
  std::function<void(Profiler&)> on_cycle;
};

/// These options work like the command-line flags of the same names.
struct TableOptions {
  std::string group_by;
  std::string sort_by = "self_cpu_time_total";
  int rows = 15;
};

/// Records LibTorch's operators on every thread, from its construction until stop() or its end.
///
///   userbench::Profiler profiler(*model);
///   model->forward(input);
///   std::cout << profiler.table({.group_by = "module"});
///
/// One records at a time in a process, and only the thread that made it may call it. A model, if
/// given, must outlive it. Bad options throw std::invalid_argument.
class Profiler {
 public:
  explicit Profiler(ProfilerOptions options = {});
  explicit Profiler(const torch::nn::Module& model, ProfilerOptions options = {});
  explicit Profiler(const torch::jit::Module& model, ProfilerOptions options = {});
  explicit Profiler(const torch::jit::mobile::Module& model, ProfilerOptions options = {});
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Call it at the end of each step of a loop.
  void step();
  void stop();

  // Outside `on_cycle`, each of the functions below stops the profiler first.

  [[nodiscard]] std::string table(const TableOptions& options = {});
  /// Returns every row, in the format of profile.json.
  [[nodiscard]] std::string json(const TableOptions& options = {});
  /// Writes a Chrome trace, compressed if the name ends in .gz. Throws if it cannot be written.
  void save_trace(const std::filesystem::path& file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace userbench
