#pragma once

#include "run/workers/remote_worker.hpp"

namespace userbench {

/// A worker that has done its imports and never loads a case. New workers are forked from it, which
/// takes milliseconds where starting one takes seconds.
class ForkServer {
 public:
  /// Whether workers of the two launches can be copies of one process.
  static bool can_share(const Launch& first, const Launch& second);

  /// Its copies end with the process that they came from, so that must last if they do.
  enum class Copies : std::uint8_t { kEndTogether, kOverlap };

  explicit ForkServer(Launch launch, Copies copies = Copies::kEndTogether);

  /// Returns the worker to fork from, or null if it cannot be done and workers must start anew.
  RemoteWorker* parent();
  /// From now on, workers start with these modules imported too.
  void add_imports(std::vector<std::string> modules);
  [[nodiscard]] bool knows_imports() const { return knows_imports_; }
  [[nodiscard]] const std::vector<std::string>& imports() const { return imports_; }
  /// Says why it cannot fork, once it has found that it cannot.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }

 private:
  Launch launch_;
  Copies copies_;
  std::vector<std::string> imports_;
  std::optional<RemoteWorker> worker_;
  bool knows_imports_ = false;
  bool has_all_imports_ = false;
  std::string obstacle_;
  Clock::time_point started_;
  double starting_s_ = 0;
};

}  // namespace userbench
