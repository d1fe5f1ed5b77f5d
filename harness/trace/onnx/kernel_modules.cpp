#include "trace/onnx/kernel_modules.hpp"

#include <unordered_map>

#include "base/sequences.hpp"

namespace userbench {
namespace {

using Positions = std::unordered_map<std::string, std::size_t>;

Positions producers_in(const Graph& graph) {
  Positions producers;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node)
    for (const std::string& output : graph.nodes[node].outputs) producers[output] = node;
  producers.erase("");
  return producers;
}

/// Such a node does most of the work of a kernel that it is fused into.
bool is_heavy(const GraphNode& node) {
  return node.op_type.starts_with("Conv") || node.op_type.starts_with("MatMul") ||
         node.op_type == "Gemm";
}

/// Decides which kernel of the optimized graph does the work of each node of the original one.
class KernelMatcher {
 public:
  KernelMatcher(const Graph& original, const Graph& optimized)
      : nodes_(original.nodes),
        kernels_(optimized.nodes),
        producers_(producers_in(original)),
        kernel_producers_(producers_in(optimized)),
        owners_(nodes_.size()),
        covered_(kernels_.size()) {
    Positions namesakes = producers_;
    for (std::size_t node = 0; node < nodes_.size(); ++node) namesakes[nodes_[node].name] = node;
    namesakes.erase("");
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel)
      claim_namesake(kernel, namesakes);
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel)
      for (const std::string& output : kernels_[kernel].outputs) claim_producer(kernel, output);
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) claim_vanished_inputs(kernel);
    for (std::size_t node = 0; node < nodes_.size(); ++node) join_producer(node);
  }

  [[nodiscard]] KernelModules modules() const {
    KernelModules all;
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      std::vector<NameId>& modules = all[kernels_[kernel].name] = modules_of(kernel);
      // A change of layout or type that ONNX Runtime added counts under the kernel that it feeds.
      for (const std::string& input : kernels_[kernel].inputs) {
        const auto producer = kernel_producers_.find(input);
        if (modules.empty() || producer == kernel_producers_.end()) continue;
        std::vector<NameId>& before = all[kernels_[producer->second].name];
        if (before.empty()) before = {modules.front()};
      }
    }
    return all;
  }

 private:
  void claim(std::size_t kernel, std::size_t node) {
    if (owners_[node]) return;
    owners_[node] = kernel;
    covered_[kernel].push_back(node);
  }

  /// A new kernel's name often begins with that of a node or a tensor, as "<tensor>_nchwc" does.
  void claim_namesake(std::size_t kernel, const Positions& namesakes) {
    for (std::string name = kernels_[kernel].name; !name.empty();) {
      if (const auto found = namesakes.find(name); found != namesakes.end()) {
        claim(kernel, found->second);
        return;
      }
      const std::size_t end = name.find_last_of("_/");
      name.resize(end == std::string::npos ? 0 : end);
    }
  }

  void claim_producer(std::size_t kernel, const std::string& tensor) {
    if (const auto found = producers_.find(tensor); found != producers_.end())
      claim(kernel, found->second);
  }

  /// A tensor that no kernel makes any more is computed inside the kernel that needed it.
  void claim_vanished_inputs(std::size_t kernel) {
    for (std::size_t next = 0; next < covered_[kernel].size(); ++next) {
      const GraphNode& node = nodes_[covered_[kernel][next]];
      if (is_heavy(node)) continue;
      for (const std::string& input : node.inputs)
        if (!kernel_producers_.contains(input) && !has_item(kernels_[kernel].inputs, input))
          claim_producer(kernel, input);
    }
  }

  /// What is still left was fused into the kernel before it, as an activation is.
  void join_producer(std::size_t node) {
    if (nodes_[node].inputs.empty() || nodes_[node].op_type == "Shape") return;
    const auto producer = producers_.find(nodes_[node].inputs.front());
    if (producer == producers_.end()) return;
    if (const std::optional<std::size_t> kernel = owners_[producer->second]) claim(*kernel, node);
  }

  [[nodiscard]] std::vector<NameId> modules_of(std::size_t kernel) const {
    std::vector<std::size_t> nodes = covered_[kernel];
    std::ranges::stable_partition(nodes, [&](std::size_t node) { return is_heavy(nodes_[node]); });
    std::vector<NameId> modules;
    for (const std::size_t position : nodes) {
      const GraphNode& node = nodes_[position];
      if (node.module != kNoId && node.op_type != "Constant" && !has_item(modules, node.module))
        modules.push_back(node.module);
    }
    return modules;
  }

  const std::vector<GraphNode>& nodes_;
  const std::vector<GraphNode>& kernels_;
  Positions producers_;
  Positions kernel_producers_;
  /// The kernel of each node, and the nodes of each kernel.
  std::vector<std::optional<std::size_t>> owners_;
  std::vector<std::vector<std::size_t>> covered_;
};

}  // namespace

KernelModules find_kernel_modules(const Graph& original, const Graph& optimized) {
  return KernelMatcher(original, optimized).modules();
}

}  // namespace userbench
