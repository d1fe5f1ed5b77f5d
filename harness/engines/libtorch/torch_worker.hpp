#pragma once

#include <memory>

#include "engines/libtorch/worker_halves.hpp"
#include "engines/libtorch/workload.hpp"
#include "library/profiler/profile_session.hpp"
#include "protocol/worker.hpp"

namespace userbench {

/// Runs a case on LibTorch, in this process.
class TorchWorker : public Worker {
 public:
  explicit TorchWorker(const WorkerHalves& halves) : halves_(&halves) {}

  Description describe() override;
  Loaded load(const LoadRequest& request) override;
  Stepped step(const StepRequest& request) override;
  Profile profile(const ProfileRequest& request) override;
  Outputs outputs(const OutputsRequest& request) override;
  Outputs weights(const OutputsRequest& request) override;
  Measured measure(const LoadRequest& request, const Method& method) override;
  Traffic answer(const TrafficRequest& request) override;
  Export export_files(const ExportRequest& request) override;
  void quit() override;

 private:
  double time_step(void (Workload::*run)());
  double record_step(const RecordOptions& options);

  const WorkerHalves* halves_;
  std::unique_ptr<Workload> workload_;
  std::optional<ProfileSession> session_;
  Settings settings_;
  int steps_run_ = 0;
};

}  // namespace userbench
