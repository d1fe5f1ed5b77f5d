#include "models/runtime/model.hpp"

#include <ATen/Context.h>

#include <unordered_set>

#include "models/network.hpp"
#include "models/runtime/archive.hpp"
#include "models/runtime/compiled_model.hpp"
#include "models/runtime/eager_model.hpp"
#include "models/runtime/inputs.hpp"
#include "models/runtime/plugins.hpp"
#include "models/runtime/script_model.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

/// TorchBench's.
constexpr std::uint64_t kSeed = 1337;

std::unique_ptr<Model> open_model(const ModelDefinition& definition, bool training) {
  const Plugins plugins(definition.plugins);
  at::manual_seed(kSeed);
  if (!definition.source.empty()) return plugins.make_model(definition.source, training);
  if (definition.file.empty()) {
    const NetworkPtr network = make_network(definition, training);
    const auto forward = [network](at::TensorList inputs) {
      const ModuleScope scope(*network);
      return network->run(inputs);
    };
    return std::make_unique<EagerModel>(network, forward, definition.architecture);
  }
  const ModelFormat format = *format_of(definition.file);
  check_model_archive(definition.file, format);
  if (format == ModelFormat::kCompiled) return load_compiled_model(definition.file);
  if (format == ModelFormat::kLite) return load_lite_model(definition.file, definition.method);
  return load_script_model(definition.file, definition.method, training);
}

/// Keys that the model lacks, such as a tied weight's second name, are passed over.
void load_weights(const Model& model, const std::string& file) {
  const NamedTensors saved = read_tensor_dict(file);
  for (const auto& [name, weight] : model.weights()) {
    const auto found = saved.find(name);
    TORCH_CHECK(found != saved.end(), file, " has no '", name,
                "'; are these the weights of another model?");
    TORCH_CHECK(found->second.sizes() == weight.sizes(), file, ": '", name, "' has the shape ",
                found->second.sizes(), ", and the model needs ", weight.sizes());
    weight.detach().copy_(found->second);
  }
}

Tensor restyled(Tensor tensor, const RunStyle& style) {
  if (style.precision == "bf16" && tensor.scalar_type() == at::kFloat)
    tensor = tensor.to(at::kBFloat16);
  return style.channels_last && tensor.dim() == 4
             ? tensor.to(tensor.options(), false, false, at::MemoryFormat::ChannelsLast)
             : tensor;
}

}  // namespace

std::vector<Tensor> without_ties(std::vector<Tensor> parameters) {
  std::unordered_set<const c10::TensorImpl*> seen;
  std::erase_if(parameters, [&](const Tensor& parameter) {
    return !seen.insert(parameter.unsafeGetTensorImpl()).second;
  });
  return parameters;
}

LoadedModel load_model(const ModelDefinition& definition, const RunStyle& style,
                       std::int64_t batch_size, bool training) {
  LoadedModel loaded{.model = open_model(definition, training)};
  if (!definition.weights.empty()) load_weights(*loaded.model, definition.weights);
  for (const Tensor& parameter : loaded.model->parameters())
    loaded.parameter_count = loaded.parameter_count.value_or(0) + parameter.numel();
  if (!loaded.parameter_count && (training || style.precision == "bf16")) {
    throw Unsupported(
        "this model has no parameters to train or convert; it may be frozen or quantized");
  }

  // From their own seed, so that two models get the same however many weights each drew.
  at::manual_seed(kSeed + 1);
  loaded.inputs = make_inputs(definition.inputs, batch_size);
  if (style.precision == "bf16" || style.channels_last) {
    for (const auto& [name, weight] : loaded.model->weights())
      weight.set_data(restyled(weight.detach(), style));
    for (Tensor& input : loaded.inputs) input = restyled(input, style);
  }

  if (!style.torchscript) return loaded;
  if (training && definition.architecture == "dcgan")
    throw Unsupported("a trace would lose which of dcgan's networks each gradient is for");
  loaded.model = as_torchscript(std::move(loaded.model), loaded.inputs, style, training);
  return loaded;
}

}  // namespace userbench
