#pragma once

#include <onnxruntime_cxx_api.h>

#include "models/spec/model_config.hpp"

namespace userbench {

/// One tensor for each input of a graph, in the graph's order.
struct GraphInputs {
  std::vector<std::string> names;
  std::vector<Ort::Value> values;
  /// The batch size, and the size of each other named dimension that the graph left free.
  Fields settings;
};

/// Makes the inputs that the definition gives, by name or by position, and the others as the graph
/// declares them.
GraphInputs make_graph_inputs(const Ort::Session& session, const ModelDefinition& definition,
                              std::optional<std::int64_t> batch_size);

/// Joins `count` copies of a request as a server makes a batch: along each tensor's first axis of
/// `batch_size`, or else its very first.
std::vector<Ort::Value> batched(const std::vector<Ort::Value>& request, int count,
                                std::optional<std::int64_t> batch_size);

}  // namespace userbench
