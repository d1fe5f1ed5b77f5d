#pragma once

#include "engines/onnxruntime/sessions.hpp"
#include "os/files/folders.hpp"
#include "protocol/worker.hpp"
#include "trace/onnx/onnx_recording.hpp"

namespace userbench {

/// A session's profiler runs from its start and cannot be started again, so recorded steps have a
/// session of their own.
class ProfiledSession {
 public:
  /// `optimized` is filled in if it is empty, which takes writing that graph to disk.
  ProfiledSession(const SessionMaker& maker, const Graph& graph, Graph& optimized,
                  const RecordOptions& options);

  Ort::Session& session() { return session_; }
  /// Says that the next run is that step. Runs before the first step only warm the session up.
  void begin_step(int index);
  Profile finish(const ProfileRequest& request);

 private:
  RecordOptions options_;
  ScratchFolder folder_;
  Ort::Session session_{nullptr};
  OnnxRecording recording_;
};

}  // namespace userbench
