#include "engines/onnxruntime/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <fstream>
#include <regex>

#include "base/errors.hpp"
#include "results/settings.hpp"

namespace userbench {
namespace {

template <class Proto>
std::string metadata(const Proto& proto, std::string_view key) {
  for (const auto& entry : proto.metadata_props())
    if (entry.key() == key) return std::string(entry.value());
  return "";
}

bool is_quantized(const GraphNode& node) {
  static const std::regex names("Quantize|Integer|QLinear|NBits");
  return std::regex_search(node.op_type, names);
}

/// Operators on weights of fewer than eight bits say how many.
std::string quantization_of(const onnx::GraphProto& graph) {
  std::int64_t bits = 8;
  for (const onnx::NodeProto& node : graph.node())
    for (const onnx::AttributeProto& attribute : node.attribute())
      if (attribute.name() == "bits") bits = std::min<std::int64_t>(bits, attribute.i());
  return fmt::format("int{}", bits);
}

void count_weights(const onnx::GraphProto& source, OnnxFile& read) {
  const std::map<int, std::string> precisions{{onnx::TensorProto::FLOAT, kFullPrecision},
                                              {onnx::TensorProto::FLOAT16, "fp16"},
                                              {onnx::TensorProto::BFLOAT16, "bf16"},
                                              {onnx::TensorProto::DOUBLE, "fp64"}};
  std::map<std::string, std::int64_t> counts{{kFullPrecision, 0}};
  for (const onnx::TensorProto& weight : source.initializer()) {
    std::int64_t count = 1;
    for (const std::int64_t size : weight.dims()) count *= size;
    read.parameters += count;
    if (precisions.contains(weight.data_type())) counts[precisions.at(weight.data_type())] += count;
  }
  read.precision = std::ranges::any_of(read.graph.nodes, is_quantized)
                       ? quantization_of(source)
                       : std::ranges::max_element(counts, {}, [](const auto& count) {
                           return count.second;
                         })->first;
}

}  // namespace

OnnxFile read_onnx_file(const fs::path& file) {
  onnx::ModelProto model;
  std::ifstream stream(file, std::ios::binary);
  if (!model.ParseFromIstream(&stream) || !model.has_graph())
    throw Failure("{} is cut off, or is not an ONNX model; copy or export it again", file.string());
  OnnxFile read;
  read.graph.module_table = metadata(model, "userbench.modules");
  for (const onnx::NodeProto& node : model.graph().node()) {
    read.graph.nodes.push_back({std::string(node.name()),
                                std::string(node.op_type()),
                                {node.input().begin(), node.input().end()},
                                {node.output().begin(), node.output().end()},
                                metadata(node, "pkg.torch.onnx.name_scopes"),
                                metadata(node, "pkg.torch.onnx.class_hierarchy")});
  }
  count_weights(model.graph(), read);
  for (const onnx::TensorProto& weight : model.graph().initializer()) {
    for (const auto& entry : weight.external_data())
      if (entry.key() == "location")
        read.external_files.insert(file.parent_path() / std::string(entry.value()));
  }
  return read;
}

}  // namespace userbench
