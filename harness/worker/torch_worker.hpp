#pragma once

#include <memory>

#include "protocol/worker.hpp"
#include "torch/recorder.hpp"
#include "torch/workload.hpp"

namespace userbench {

/// Runs a case on LibTorch, in this process.
class TorchWorker : public Worker {
 public:
  Description describe() override;
  Loaded load(const LoadRequest& request) override;
  Stepped step(const StepRequest& request) override;
  Profile profile(const ProfileRequest& request) override;
  Outputs outputs(const OutputsRequest& request) override;
  void quit() override;

 private:
  double time_step();
  double record_step(bool shapes);

  std::unique_ptr<Workload> workload_;
  std::unique_ptr<Recorder> recorder_;
  Fields settings_;
  int steps_run_ = 0;
  bool recorded_shapes_ = false;
};

}  // namespace userbench
