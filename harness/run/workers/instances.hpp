#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "base/non_copyable.hpp"
#include "protocol/worker.hpp"
#include "run/case_stop.hpp"
#include "run/workers/launch.hpp"

namespace userbench {

/// The workers of one launch, which can step at the same time.
class Instances : public Interface {
 public:
  struct Reply {
    std::size_t index = 0;
    Stepped stepped;
    /// Somebody stopped and continued that worker meanwhile.
    bool was_continued = false;
  };

  [[nodiscard]] virtual std::size_t count() const = 0;
  /// Returns one worker, which must be idle, for a request.
  virtual Worker& at(std::size_t index) = 0;

  virtual std::vector<Loaded> load(const LoadRequest& request) = 0;
  /// That instance must be idle, and is so again once next_reply() has named it.
  virtual void start_steps(std::size_t index, const StepRequest& request) = 0;
  virtual Reply next_reply() = 0;

  /// Throws unless each worker has that allocator. An empty name accepts any.
  std::vector<Description> describe(const std::string& allocator);
  void quit() {
    for (std::size_t index = 0; index < count(); ++index) at(index).quit();
  }
};

/// Starts fresh workers whose output goes to `log`, or beside it.
using InstancesFactory = std::function<std::unique_ptr<Instances>(
    const Launch& launch, const fs::path& log, const CaseDeadline& deadline)>;

/// One worker that steps on the calling thread.
class LocalInstance : public Instances {
 public:
  explicit LocalInstance(std::shared_ptr<Worker> worker) : worker_(std::move(worker)) {}

  [[nodiscard]] std::size_t count() const override { return 1; }
  Worker& at(std::size_t /*index*/) override { return *worker_; }
  std::vector<Loaded> load(const LoadRequest& request) override { return {worker_->load(request)}; }
  void start_steps(std::size_t /*index*/, const StepRequest& request) override {
    request_ = request;
  }
  Reply next_reply() override { return {.stepped = worker_->step(request_)}; }

 private:
  std::shared_ptr<Worker> worker_;
  StepRequest request_;
};

/// Returns how many steps of that length to ask of an instance that only keeps its cores busy until
/// the others have finished.
int waiting_steps(double step_ms);

/// Counts the times in a row that steps were paused, and so have to be done again.
class RedoLimit {
 public:
  /// Throws when they are too many for steps ever to finish.
  void note(bool was_paused);

 private:
  int in_a_row_ = 0;
};

}  // namespace userbench
