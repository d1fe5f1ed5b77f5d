#include "models/runtime/script_model.hpp"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/csrc/jit/mobile/import.h>
#include <torch/csrc/jit/mobile/module.h>
#include <torch/csrc/jit/passes/onednn_graph_fuser.h>
#include <torch/csrc/jit/serialization/import.h>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/runtime/archive.hpp"
#include "models/runtime/script_code.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

namespace jit = torch::jit;

/// A model that runs one method of a full or a lite TorchScript module.
template <class Module>
class MethodModel : public Model {
 public:
  MethodModel(Module loaded, const std::string& name)
      : module(std::move(loaded)), method(find_method(name)) {}

  [[nodiscard]] Values bind(const Arguments& arguments) const override {
    return bind_to_method(arguments, method.function().getSchema());
  }
  std::vector<at::Tensor> run(const Values& inputs) override {
    std::vector<at::Tensor> outputs;
    collect_tensors(method(inputs), outputs);
    return outputs;
  }

  [[nodiscard]] ModelMap map() const override { return map_of(module); }

  Module module;
  decltype(module.get_method("")) method;

 private:
  [[nodiscard]] decltype(method) find_method(const std::string& name) const {
    std::vector<std::string> names;
    for (const auto& known : module.get_methods()) names.push_back(known.name());
    TORCH_CHECK(std::ranges::count(names, name) > 0, "the model has no method '", name, "'; ",
                suggest(name, names));
    return module.get_method(name);
  }
};

class ScriptModel : public MethodModel<jit::Module> {
 public:
  using MethodModel::MethodModel;

  std::vector<at::Tensor> run_unoptimized(const Values& inputs) override {
    if (!plain_code_)
      plain_code_.emplace(jit::toGraphFunction(method.function()).optimized_graph()->copy(),
                          method.name());
    return interpret(*plain_code_, inputs);
  }

  bool convert_code(at::ScalarType from, at::ScalarType to, const Values& inputs) override {
    const std::shared_ptr<jit::Graph> code = inlined_code(method);
    // A scripted model may cast to float32 on purpose, and then runs as it is.
    if (!change_dtype(*code, from, to) || can_run(inputs)) return false;
    method = replace_code(module, method, code);
    return true;
  }

  [[nodiscard]] NamedTensors weights() const override {
    NamedTensors all;
    for (const auto& [name, tensor] : module.named_parameters()) all.emplace(name, tensor);
    for (const auto& [name, tensor] : module.named_buffers()) all.emplace(name, tensor);
    return all;
  }

  [[nodiscard]] std::vector<at::Tensor> parameters() const override {
    std::vector<at::Tensor> all;
    for (const at::Tensor& parameter : module.parameters()) all.push_back(parameter);
    return without_ties(std::move(all));
  }

 private:
  [[nodiscard]] std::vector<at::Tensor> interpret(const jit::Code& code, Values stack) const {
    stack.insert(stack.begin(), module._ivalue());
    jit::InterpreterState(code).run(stack);
    return tensors_in(stack);
  }

  [[nodiscard]] bool can_run(const Values& inputs) const try {
    const c10::NoGradGuard no_grad;
    std::ignore = interpret(jit::Code(inlined_code(method), method.name()), inputs);
    return true;
  } catch (const std::exception&) {
    return false;
  }

  /// The method's code, inlined but not otherwise optimised.
  std::optional<jit::Code> plain_code_;
};

/// A C++ model's trace is one flat graph.
class TracedModel : public ScriptModel {
 public:
  using ScriptModel::ScriptModel;

  std::vector<at::Tensor> run_unoptimized(const Values& inputs) override { return run(inputs); }

  [[nodiscard]] ModelMap map() const override {
    return {
        .weights = ScriptModel::map().weights,
        .is_scripted = true,
        .module_note = "A traced graph hides its modules; drop --backend torchscript to see them."};
  }
};

/// LibTorch's report of an unknown operator is long, and offers no fix.
template <class Load>
auto naming_missing_operators(const Load& load) {
  try {
    return load();
  } catch (const std::exception& error) {
    const std::vector<std::string> lines = split(error.what(), '\n');
    const auto line = std::ranges::find_if(lines, [](const std::string& text) {
      return text.find("Unknown builtin op") != std::string::npos ||
             text.find("ops cannot be found") != std::string::npos;
    });
    if (line == lines.end()) throw;
    throw std::runtime_error(
        "the model needs an operator that LibTorch lacks; load its library with --plugin. " +
        *line);
  }
}

/// The module shares the model's weights. Sizes become constants, which suits one reused batch.
jit::Module trace(Model& model, const Values& inputs, bool training) {
  jit::Module module("Traced");
  module.register_attribute("training", c10::BoolType::get(), training);
  for (const auto& [path, weight] : model.weights()) {
    std::string name = path;
    std::ranges::replace(name, '.', '_');
    module.register_parameter(name, weight, /*is_buffer=*/!weight.requires_grad());
  }
  const auto run = [&](const jit::Stack& stack) -> jit::Stack {
    const std::vector<at::Tensor> outputs = model.run(stack);
    return {c10::ivalue::Tuple::create(jit::Stack(outputs.begin(), outputs.end()))};
  };
  const auto unnamed = [](const at::Tensor&) { return std::string(); };
  const auto state = jit::tracer::trace(inputs, run, unnamed,
                                        /*strict=*/false, /*force_outplace=*/false, &module)
                         .first;
  const c10::QualifiedName forward(*module.type()->name(), "forward");
  module.type()->addMethod(
      module._ivalue()->compilation_unit()->create_function(forward, state->graph));
  return module;
}

/// Returns the tensors that came straight from the file. A module with __setstate__ makes its own.
std::vector<at::Tensor> saved_tensors_of(const jit::Module& module) {
  std::vector<at::Tensor> tensors;
  if (module.find_method("__setstate__")) return tensors;
  for (const c10::IValue& attribute : module.attributes(/*recurse=*/false))
    if (attribute.isTensor()) tensors.push_back(attribute.toTensor());
  for (const jit::Module& child : module.children()) tensors += saved_tensors_of(child);
  return tensors;
}

}  // namespace

std::unique_ptr<Model> load_script_model(const std::string& file, const std::string& method,
                                         bool training) {
  // 'userbench export-model' leaves this mark.
  jit::ExtraFilesMap marks{{"traced_in_eval", ""}};
  jit::Module module = naming_missing_operators([&] { return jit::load(file, at::kCPU, marks); });
  require_whole_records(file, saved_tensors_of(module));
  if (training && !marks.begin()->second.empty())
    throw Unsupported(
        "this model was traced in eval mode, so it cannot train as it would in Python");
  if (module.hasattr("training")) module.train(training);
  auto model = std::make_unique<ScriptModel>(module, method);
  if (saved_device(file).empty()) return model;
  if (const std::shared_ptr<jit::Graph> code = inlined_code(model->method); move_code_to_cpu(*code))
    model->method = replace_code(module, model->method, code);
  return model;
}

std::unique_ptr<Model> load_lite_model(const std::string& file, const std::string& method) {
  jit::mobile::Module module =
      naming_missing_operators([&] { return jit::_load_for_mobile(file, at::kCPU); });
  if (module._ivalue()->type()->hasAttribute("training")) module.eval();
  return std::make_unique<MethodModel<jit::mobile::Module>>(module, method);
}

std::unique_ptr<Model> as_torchscript(Model& model, const Values& inputs, const RunStyle& style,
                                      bool training) {
  const auto* scripted = dynamic_cast<const ScriptModel*>(&model);
  const std::string method = scripted == nullptr ? "forward" : scripted->method.name();
  jit::Module module = scripted == nullptr ? trace(model, inputs, training) : scripted->module;
  const std::vector<std::string> kept =
      method == "forward" ? std::vector<std::string>{} : std::vector{method};

  jit::RegisterLlgaFuseGraph::setEnabled(style.onednn_graph);
  if (style.onednn_graph) {
    if (module.hasattr("training")) module = jit::freeze(module, kept);
  } else if (!training && style.optimize_for_inference) {
    module = jit::optimize_for_inference(module, kept);
  }
  if (scripted == nullptr) return std::make_unique<TracedModel>(module, method);
  return std::make_unique<ScriptModel>(module, method);
}

}  // namespace userbench
