#pragma once

#include "trace/events/timeline.hpp"
#include "trace/onnx/graph.hpp"

namespace userbench {

inline constexpr const char* kOnnxHidesModules =
    "The nodes of this file do not say which modules they came from.";

/// What ONNX Runtime's own profiler recorded of one session.
struct OnnxRecording {
  struct Step {
    int index = 0;
    /// By CLOCK_MONOTONIC.
    std::int64_t start_ns = 0;

    JSON_MEMBERS(index, start_ns)
  };

  std::string file;
  /// These are the session's last runs. Those before them only warmed it up.
  std::vector<Step> steps;
  Graph graph;
  /// The graph that ONNX Runtime made of that, and ran.
  Graph optimized;

  JSON_MEMBERS(file, steps, graph, optimized)
};

/// Returns its steps and their kernels, each with its module.
Timeline read_onnx_recording(OnnxRecording recording, bool with_shapes);

}  // namespace userbench
