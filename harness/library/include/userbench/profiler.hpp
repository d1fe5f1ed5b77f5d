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
  /// Frames to keep of each operator's stack.
  int stack_depth = 0;
  /// Take the events from LibTorch's own profiler.
  bool kineto = false;
  /// Without, events are summed up and let go at step(), so memory stays flat.
  bool trace = true;
  /// Held at once; more are counted and dropped.
  std::int64_t max_events = 1'000'000;
  /// Without one, everything is recorded.
  std::optional<Schedule> schedule;
  /// Called after each cycle of the schedule, whose events are then forgotten. Without it, the
  /// cycles add up.
  std::function<void(Profiler&)> on_cycle;
};

/// As the flags of the same names.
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

  // Outside `on_cycle`, each of these stops it first.

  [[nodiscard]] std::string table(const TableOptions& options = {});
  /// In the form of profile.json, with every row.
  [[nodiscard]] std::string json(const TableOptions& options = {});
  /// A Chrome trace, compressed if the name ends in .gz. Throws if it cannot be written.
  void save_trace(const std::filesystem::path& file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace userbench
