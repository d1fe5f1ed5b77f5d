#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "trace/events/modules.hpp"

namespace userbench {

struct GraphNode {
  std::string name;
  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// PyTorch's newer exporter lists the paths and the classes of the node's modules.
  std::string scopes;
  std::string classes;
  /// The PyTorch module that it was exported from, if the file tells.
  NameId module = kNoId;

  JSON_MEMBERS(name, op_type, inputs, outputs, scopes, classes)
};

/// An ONNX file without its weights.
struct Graph {
  /// Each node comes after those whose outputs it reads.
  std::vector<GraphNode> nodes;
  /// Our own export adds the path and the class of each module, as JSON text.
  std::string module_table;

  JSON_MEMBERS(nodes, module_table)
};

/// Gives each node its module, from what either of PyTorch's exporters leaves in a file.
Modules find_node_modules(Graph& graph);

}  // namespace userbench
