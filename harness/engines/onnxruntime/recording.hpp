#pragma once

#include "engines/onnxruntime/graph.hpp"
#include "engines/onnxruntime/kernel_modules.hpp"
#include "engines/onnxruntime/sessions.hpp"
#include "os/files/folders.hpp"
#include "protocol/worker.hpp"

namespace userbench {

/// A session's profiler runs from its start and cannot be started again, so recorded steps have a
/// session of their own.
class ProfiledSession {
 public:
  /// `kernels` is filled in if it is empty, which takes writing the optimized graph to disk.
  ProfiledSession(const SessionMaker& maker, const Graph& graph, KernelModules& kernels,
                  const RecordOptions& options);

  Ort::Session& session() { return session_; }
  /// Says that the next run is that step. Runs before the first step only warm the session up.
  void begin_step(int index);
  Profile finish(const ProfileRequest& request);

 private:
  struct Step {
    int index;
    std::int64_t start_ns;
  };

  Timeline read_events();

  const Graph& graph_;
  const KernelModules& kernels_;
  RecordOptions options_;
  ScratchFolder folder_;
  Ort::Session session_{nullptr};
  std::vector<Step> steps_;
};

}  // namespace userbench
