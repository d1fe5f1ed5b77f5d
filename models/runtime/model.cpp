#include "models/runtime/model.hpp"

#include <ATen/Context.h>

#include <ranges>
#include <unordered_set>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/network.hpp"
#include "models/runtime/archive.hpp"
#include "models/runtime/compiled_model.hpp"
#include "models/runtime/eager_model.hpp"
#include "models/runtime/inputs.hpp"
#include "models/runtime/plugins.hpp"
#include "models/runtime/script_model.hpp"
#include "models/runtime/weights.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

std::unique_ptr<Model> open_model(const ModelDefinition& definition, const RunStyle& style,
                                  bool training) {
  const Plugins plugins(definition.plugins);
  at::manual_seed(kWeightsSeed);
  TORCH_CHECK(definition.dims.empty(), "no input's shape uses the dimension '",
              definition.dims.begin()->first, "'; use it or remove it");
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
  if (format == ModelFormat::kOnnx) throw Unsupported("LibTorch cannot run an ONNX file");
  check_model_archive(definition.file, format);
  if (format == ModelFormat::kCompiled) return load_compiled_model(definition.file, style.callers);
  if (format == ModelFormat::kLite) return load_lite_model(definition.file, definition.method);
  return load_script_model(definition.file, definition.method, training);
}

constexpr std::array<std::pair<std::string_view, at::ScalarType>, 4> kPrecisions{
    {{"fp32", at::kFloat}, {"bf16", at::kBFloat16}, {"fp16", at::kHalf}, {"fp64", at::kDouble}}};

std::optional<at::ScalarType> commonest_dtype(const std::vector<Tensor>& tensors) {
  std::map<at::ScalarType, std::int64_t> counts;
  for (const Tensor& tensor : tensors) {
    if (has_item(kPrecisions | std::views::values, tensor.scalar_type()))
      counts[tensor.scalar_type()] += tensor.numel();
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

/// Puts a weight or an input in the precision and layout that the case asks for.
struct Conversion {
  at::ScalarType from;
  at::ScalarType to;
  bool channels_last;

  Tensor operator()(Tensor tensor) const {
    if (from != to && (tensor.scalar_type() == from || tensor.scalar_type() == at::kFloat))
      tensor = tensor.to(to);
    return channels_last && tensor.dim() == 4
               ? tensor.to(tensor.options(), false, false, at::MemoryFormat::ChannelsLast)
               : tensor;
  }
};

/// Throws if the file cannot run in the precision that the case asks for.
std::string precision_of_file(const std::string& file, const std::string& of_floats,
                              const RunStyle& style) {
  std::string precision = has_quantized_layers(file) ? kQuantizedPrecision : of_floats;
  if (has_item(kPrecisions | std::views::keys, style.precision) && style.precision != precision)
    throw Unsupported(
        fmt::format("the file is in {}, and has no {} form", precision, style.precision));
  return precision;
}

std::vector<std::string> device_notes(const ModelDefinition& definition) {
  std::vector<std::string> notes;
  const auto check = [&](const std::string& file) {
    if (const std::string device = file.empty() ? "" : saved_device(file); !device.empty()) {
      notes.push_back(fmt::format("{} was saved on {}, and is moved to the CPU.",
                                  fs::path(file).filename().string(), printable(device)));
    }
  };
  check(definition.file);
  if (!are_safetensors(definition.weights)) check(definition.weights);
  for_each_input(definition.inputs, [&](const InputSpec& input) { check(input.file); });
  return notes;
}

}  // namespace

Values Model::bind(const Arguments& arguments) const {
  for (std::size_t index = 0; index < arguments.values.size(); ++index) {
    TORCH_CHECK(arguments.names[index].empty(), "this model takes its inputs by position; remove ",
                "the name '", arguments.names[index], "'");
    TORCH_CHECK(!tensors_in({arguments.values[index]}).empty(), "this model takes only tensors, ",
                "and input ", index + 1, " has none");
  }
  const std::vector<Tensor> tensors = tensors_in(arguments.values);
  return {tensors.begin(), tensors.end()};
}

StepInputs::StepInputs(std::function<Values()> make)
    : make_(std::move(make)), values_(make_()), fingerprint_(fingerprint(values_)) {}

bool StepInputs::restore() {
  const bool is_new_change = !original_ && checks_left_ > 0 && fingerprint(values_) != fingerprint_;
  checks_left_ = std::max(0, checks_left_ - 1);
  if (is_new_change) original_ = make_();
  if (!original_) return false;
  values_ = mapped(*original_, [](const c10::IValue& value) { return value.deepcopy(); });
  return is_new_change;
}

std::vector<Tensor> without_ties(std::vector<Tensor> parameters) {
  std::unordered_set<const c10::TensorImpl*> seen;
  std::erase_if(parameters, [&](const Tensor& parameter) {
    return !seen.insert(parameter.unsafeGetTensorImpl()).second;
  });
  return parameters;
}

LoadedModel load_model(const ModelDefinition& definition, const RunStyle& style,
                       std::int64_t batch_size, bool training) {
  LoadedModel loaded{.model = open_model(definition, style, training)};
  if (!definition.weights.empty()) load_weights(loaded.model->weights(), definition.weights);
  for (const Tensor& parameter : loaded.model->parameters())
    loaded.parameter_count = loaded.parameter_count.value_or(0) + parameter.numel();
  const std::optional<at::ScalarType> own = commonest_dtype(
      definition.file.empty() ? loaded.model->parameters() : loaded.model->map().weights);
  Conversion convert{own.value_or(at::kFloat), own.value_or(at::kFloat), style.channels_last};
  for (const auto& [name, dtype] : kPrecisions)
    if (name == style.precision) convert.to = dtype;
  if (!loaded.parameter_count && (training || convert.to != convert.from)) {
    throw Unsupported(
        "this model has no parameters to train or convert; it may be frozen or quantized");
  }
  if (convert.to != convert.from || convert.channels_last) {
    for (const auto& [name, weight] : loaded.model->weights())
      weight.set_data(convert(weight.detach()));
  }
  loaded.make_inputs = [batch_size, convert, model = loaded.model](const auto& specs) {
    at::manual_seed(kInputsSeed);
    Arguments arguments = make_arguments(specs, batch_size, convert.from);
    for (c10::IValue& value : arguments.values) value = map_tensors(value, convert);
    return model->bind(arguments);
  };
  loaded.inputs = StepInputs(std::bind_front(loaded.make_inputs, definition.inputs));
  const Values& inputs = loaded.inputs.values();
  const at::ScalarType dtype =
      own ? convert.to : commonest_dtype(tensors_in(inputs)).value_or(at::kFloat);
  for (const auto& [name, known] : kPrecisions)
    if (known == dtype) loaded.precision = name;
  if (!definition.file.empty())
    loaded.precision = precision_of_file(definition.file, loaded.precision, style);
  loaded.notes = device_notes(definition);
  if (convert.to != convert.from && loaded.model->convert_code(convert.from, convert.to, inputs)) {
    loaded.notes.emplace_back(
        "The file's code fixes its old dtype, as a trace does, so every such cast was changed "
        "too.");
  }
  if (!style.torchscript) return loaded;
  if (training && definition.architecture == "dcgan")
    throw Unsupported("a trace would lose which of dcgan's networks each gradient is for");
  loaded.model = as_torchscript(*loaded.model, inputs, style, training);
  return loaded;
}

}  // namespace userbench
