#include "engines/onnxruntime/graph.hpp"

#include <onnx/onnx_pb.h>

#include <fstream>
#include <regex>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "results/settings.hpp"

namespace userbench {
namespace {

template <class Proto>
std::optional<std::string> metadata(const Proto& proto, std::string_view key) {
  for (const auto& entry : proto.metadata_props())
    if (entry.key() == key) return std::string(entry.value());
  return std::nullopt;
}

/// Reads a list as Python prints it, such as "['', 'head', 'linear']".
std::vector<std::string> quoted_words(const std::string& text) {
  static const std::regex quoted("'([^']*)'");
  return {std::sregex_token_iterator(text.begin(), text.end(), quoted, 1), {}};
}

/// Reads a name such as "/layer1/layer1.0/conv1/Conv", in which a numbered module repeats the name
/// of its container.
std::vector<std::string> scopes_in(const std::string& name) {
  std::vector<std::string> scopes;
  for (const std::string& scope : split(name.substr(0, name.rfind('/')), '/')) {
    if (!scopes.empty() && scope.starts_with(scopes.back() + '.')) scopes.pop_back();
    scopes.push_back(scope);
  }
  return split(join(scopes, "."), '.');
}

/// Finds the module of each node, from what either of PyTorch's exporters leaves in a file.
class ModuleReader {
 public:
  ModuleReader(const onnx::ModelProto& model, Modules& modules) : modules_(modules) {
    const std::optional<std::string> table = metadata(model, "userbench.modules");
    is_own_export_ = table.has_value();
    for (const Json& module : Json::parse(table.value_or("[]")))
      modules.add(module.at(0).get<std::string>(), module.at(1).get<std::string>());
  }

  NameId module_of(const onnx::NodeProto& node) {
    if (const auto scopes = metadata(node, "pkg.torch.onnx.name_scopes"))
      return add_listed(*scopes, metadata(node, "pkg.torch.onnx.class_hierarchy").value_or(""));
    const std::string& name = node.name();
    if (!name.starts_with('/')) return kNoId;
    const std::vector<std::string> scopes = scopes_in(name);
    if (is_own_export_) return find_known(scopes);
    NameId id = modules_.add("", "Model");
    for (const std::string& scope : scopes) id = modules_.add_child(id, scope, "Module");
    return id;
  }

 private:
  /// The last entry of each list is the operator.
  NameId add_listed(const std::string& scopes, const std::string& classes) {
    const std::vector<std::string> paths = quoted_words(scopes);
    const std::vector<std::string> types = quoted_words(classes);
    NameId id = kNoId;
    for (std::size_t index = 0; index + 1 < std::min(paths.size(), types.size()); ++index)
      id = modules_.add(paths[index], types[index].substr(types[index].rfind('.') + 1));
    return id;
  }

  /// The first scope is our wrapper's name for the model. A module's second call is named "relu_1".
  [[nodiscard]] NameId find_known(const std::vector<std::string>& scopes) const {
    NameId nearest = 0;
    std::string path;
    for (const std::string& scope : scopes | std::views::drop(1)) {
      path += (path.empty() ? "" : ".") + scope;
      if (modules_.find(path) == kNoId) path = path.substr(0, path.rfind('_'));
      if (modules_.find(path) == kNoId) break;
      nearest = modules_.find(path);
    }
    return nearest;
  }

  Modules& modules_;
  bool is_own_export_;
};

bool is_quantized(const GraphNode& node) {
  static const std::regex names("Quantize|Integer|QLinear|NBits");
  return std::regex_search(node.op_type, names);
}

void count_weights(const onnx::GraphProto& source, Graph& graph) {
  const std::map<int, std::string> precisions{{onnx::TensorProto::FLOAT, kFullPrecision},
                                              {onnx::TensorProto::FLOAT16, "fp16"},
                                              {onnx::TensorProto::BFLOAT16, "bf16"},
                                              {onnx::TensorProto::DOUBLE, "fp64"}};
  std::map<std::string, std::int64_t> counts{{kFullPrecision, 0}};
  for (const onnx::TensorProto& weight : source.initializer()) {
    std::int64_t count = 1;
    for (const std::int64_t size : weight.dims()) count *= size;
    graph.parameters += count;
    if (precisions.contains(weight.data_type())) counts[precisions.at(weight.data_type())] += count;
  }
  graph.precision = std::ranges::any_of(graph.nodes, is_quantized)
                        ? kQuantizedPrecision
                        : std::ranges::max_element(counts, {}, [](const auto& count) {
                            return count.second;
                          })->first;
}

}  // namespace

Graph read_graph(const fs::path& file) {
  onnx::ModelProto model;
  std::ifstream stream(file, std::ios::binary);
  if (!model.ParseFromIstream(&stream) || !model.has_graph())
    throw Failure("{} is cut off, or is not an ONNX model; copy or export it again", file.string());
  Graph graph;
  ModuleReader reader(model, graph.modules);
  for (const onnx::NodeProto& node : model.graph().node()) {
    graph.nodes.push_back({std::string(node.name()),
                           std::string(node.op_type()),
                           {node.input().begin(), node.input().end()},
                           {node.output().begin(), node.output().end()},
                           reader.module_of(node)});
  }
  count_weights(model.graph(), graph);
  for (const onnx::TensorProto& weight : model.graph().initializer()) {
    for (const auto& entry : weight.external_data())
      if (entry.key() == "location")
        graph.external_files.insert(file.parent_path() / std::string(entry.value()));
  }
  return graph;
}

}  // namespace userbench
