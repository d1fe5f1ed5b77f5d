#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "os/files/files.hpp"
#include "trace/onnx/graph.hpp"

namespace userbench {

struct OnnxFile {
  Graph graph;
  std::int64_t parameters = 0;
  /// The precision of most of its weights, or of its quantized operators if it has any.
  std::string precision;
  /// The files beside it that hold its weights.
  std::set<std::string> external_files;
};

/// Throws an error that says what to do if the file is no ONNX model.
OnnxFile read_onnx_file(const fs::path& file);

}  // namespace userbench
