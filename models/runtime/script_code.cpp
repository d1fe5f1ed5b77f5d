#include "models/runtime/script_code.hpp"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>

namespace userbench {
namespace {

/// This is given the name of an operator's argument and its constant value, and may return another
/// value.
using ConstantChange =
    std::function<std::optional<c10::IValue>(const std::string& name, const c10::IValue& value)>;

bool change_constants(torch::jit::Block& block, const ConstantChange& change) {
  bool has_changed = false;
  for (torch::jit::Node* node : block.nodes()) {
    for (torch::jit::Block* inner : node->blocks()) has_changed |= change_constants(*inner, change);
    const c10::FunctionSchema* schema = node->maybeSchema();
    for (std::size_t index = 0; index < node->inputs().size(); ++index) {
      const std::optional<c10::IValue> value = torch::jit::toIValue(node->input(index));
      const bool is_named = schema != nullptr && index < schema->arguments().size();
      const std::optional<c10::IValue> changed =
          value ? change(is_named ? schema->arguments()[index].name() : "", *value) : std::nullopt;
      if (!changed) continue;
      // A constant is shared by all who use its value, so this use gets one of its own.
      const torch::jit::WithInsertPoint before(node);
      node->replaceInput(index, block.owningGraph()->insertConstant(*changed));
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace

std::shared_ptr<torch::jit::Graph> inlined_code(const torch::jit::Method& method) {
  std::shared_ptr<torch::jit::Graph> code = method.graph()->copy();
  torch::jit::Inline(*code);
  return code;
}

bool move_code_to_cpu(torch::jit::Graph& code) {
  return change_constants(*code.block(), [](const std::string&, const c10::IValue& value) {
    return value.isDevice() && !value.toDevice().is_cpu()
               ? std::optional<c10::IValue>(at::Device(at::kCPU))
               : std::nullopt;
  });
}

bool change_dtype(torch::jit::Graph& code, at::ScalarType from, at::ScalarType to) {
  const auto change = [&](const std::string& name,
                          const c10::IValue& value) -> std::optional<c10::IValue> {
    if (name == "dtype" && value.isInt() && value.toScalarType() == from) return to;
    if (value.isTensor() && value.toTensor().scalar_type() == from) return value.toTensor().to(to);
    // An attention mask is filled with the lowest float32, which bfloat16 cannot hold.
    const double largest = std::numeric_limits<at::BFloat16>::max();
    if (to == at::kBFloat16 && value.isDouble() && std::isfinite(value.toDouble()) &&
        std::abs(value.toDouble()) > largest)
      return std::copysign(largest, value.toDouble());
    return std::nullopt;
  };
  return change_constants(*code.block(), change);
}

torch::jit::Method replace_code(const torch::jit::Module& module, const torch::jit::Method& method,
                                const std::shared_ptr<torch::jit::Graph>& code) {
  torch::jit::Function* function = module._ivalue()->compilation_unit()->create_function(
      method.function().qualname(), code, /*shouldMangle=*/true);
  function->setSchema(method.function().getSchema());
  module.type()->unsafeRemoveMethod(method.name());
  module.type()->addMethod(function);
  return module.get_method(function->name());
}

}  // namespace userbench
