#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "os/files/files.hpp"
#include "trace/events/modules.hpp"

namespace userbench {

struct GraphNode {
  std::string name;
  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// The PyTorch module that it was exported from, if the file tells.
  NameId module = kNoId;
};

/// An ONNX file without its weights.
struct Graph {
  /// Each node comes after those whose outputs it reads.
  std::vector<GraphNode> nodes;
  Modules modules;
  std::int64_t parameters = 0;
  /// The precision of most of its weights, or int8 if it has quantized operators.
  std::string precision;
  /// The files beside it that hold its weights.
  std::set<std::string> external_files;
};

/// Throws an error that says what to do if the file is no ONNX model.
Graph read_graph(const fs::path& file);

}  // namespace userbench
