#pragma once

#include <deque>

#include "run/workers/instances.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {

/// A worker process for each of a launch's instances. They end with this object.
class RemoteInstances : public Instances {
 public:
  /// The first worker writes to `log`, and the others to files beside it that end in their index.
  RemoteInstances(const Launch& launch, const fs::path& log, const CaseDeadline& deadline,
                  RemoteWorker* parent = nullptr);

  [[nodiscard]] std::size_t count() const override { return workers_.size(); }
  RemoteWorker& at(std::size_t index) override { return workers_.at(index); }
  std::vector<Loaded> load(const LoadRequest& request) override;
  void start_steps(std::size_t index, const StepRequest& request) override;
  Reply next_reply() override;

  /// These are the halves of load(), between which other workers can load too.
  void start_loading(const LoadRequest& request);
  std::vector<Loaded> finish_loading();

  void pause();
  void resume();

 private:
  std::deque<RemoteWorker> workers_;
  /// The workers that are stepping, in the order in which they began.
  std::vector<std::size_t> busy_;
};

/// This is the InstancesFactory of every run but one with --in-process.
std::unique_ptr<Instances> start_remote(const Launch& launch, const fs::path& log,
                                        const CaseDeadline& deadline);

}  // namespace userbench
