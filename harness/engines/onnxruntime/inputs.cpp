#include "engines/onnxruntime/inputs.hpp"

#include <cstring>
#include <numeric>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "engines/onnxruntime/draws.hpp"
#include "engines/onnxruntime/elements.hpp"
#include "models/spec/safetensors.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

/// An input as the graph declares it.
struct DeclaredInput {
  std::string name;
  const ElementType* type = nullptr;
  /// A size that the graph leaves free is negative, and may have a symbol.
  Sizes shape;
  std::vector<std::string> symbols;
};

/// Returns the name by which --dim sets a free size.
std::string dimension_name(const char* symbol) {
  std::string name = lowercase(symbol);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

std::vector<DeclaredInput> declared_inputs(const Ort::Session& session) {
  std::vector<DeclaredInput> inputs;
  for (const std::string& name : session.GetInputNames()) {
    const Ort::TypeInfo info = session.GetInputTypeInfo(inputs.size());
    DeclaredInput& input = inputs.emplace_back(DeclaredInput{name});
    if (info.GetONNXType() == ONNX_TYPE_TENSOR)
      input.type = find_element_type(info.GetTensorTypeAndShapeInfo().GetElementType());
    if (input.type == nullptr)
      throw Unsupported(fmt::format("its input '{}' is not a tensor of numbers", name));
    input.shape = info.GetTensorTypeAndShapeInfo().GetShape();
    input.symbols =
        mapped(info.GetTensorTypeAndShapeInfo().GetSymbolicDimensions(), dimension_name);
  }
  return inputs;
}

Ort::Value empty_tensor(const ElementType& type, const Sizes& shape) {
  return Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(),
                                  type.id);
}

class InputMaker {
 public:
  InputMaker(const Ort::Session& session, Fields dimensions, std::optional<std::int64_t> batch_size)
      : declared_(declared_inputs(session)),
        dimensions_(std::move(dimensions)),
        batch_size_(batch_size) {
    made_.names = mapped(declared_, &DeclaredInput::name);
    for (std::size_t index = 0; index < declared_.size(); ++index)
      made_.values.emplace_back(nullptr);
  }

  void add(const InputSpec& spec) {
    if (!spec.file.empty()) {
      for (const RawTensor& tensor : read_safetensors(spec.file)) add_saved(tensor);
    } else if (spec.kind == InputSpec::Kind::kTensor) {
      add_drawn(position_of(spec.name), spec);
    } else if (spec.kind == InputSpec::Kind::kValue) {
      const std::optional<double> number =
          spec.value == Scalar(true)
              ? 1
              : parse_number(spec.value == Scalar(false) ? "0" : to_text(spec.value));
      if (!number)
        throw Failure("an ONNX model takes only tensors and numbers, not '{}'",
                      to_text(spec.value));
      add_drawn(position_of(spec.name), {.follows_model = true, .fill = number});
    } else {
      for (const InputSpec& item : spec.items) add(item);
    }
  }

  GraphInputs finish(bool has_given_inputs) {
    for (std::size_t index = 0; index < declared_.size(); ++index)
      if (made_.values[index] == nullptr) add_drawn(index, spec_from_graph(declared_[index]));
    for (const auto& [name, size] : dimensions_) {
      if (made_.settings.contains(name)) continue;
      throw Failure("--dim {}: no input of the file has a free size of that name; they are {}",
                    name, describe_declared());
    }
    const Sizes first = made_.values.empty()
                            ? Sizes{}
                            : made_.values.front().GetTensorTypeAndShapeInfo().GetShape();
    if (!has_given_inputs && !first.empty() && !has_free_batch_ &&
        batch_size_.value_or(first.front()) != first.front()) {
      throw Unsupported(fmt::format(
          "the file fixes its batch size at {}; export it with a dynamic batch, or drop -b",
          first.front()));
    }
    if (!first.empty())
      made_.settings.emplace("batch_size",
                             has_free_batch_ ? batch_size_.value_or(1) : first.front());
    return std::move(made_);
  }

 private:
  [[nodiscard]] std::string describe_declared() const {
    return join(mapped(declared_,
                       [](const DeclaredInput& input) {
                         std::vector<std::string> sizes = input.symbols;
                         for (std::size_t axis = 0; axis < sizes.size(); ++axis)
                           if (input.shape[axis] >= 0)
                             sizes[axis] = fmt::to_string(input.shape[axis]);
                         return fmt::format("{}: {} [{}]", input.name, input.type->name,
                                            join(sizes, ", "));
                       }),
                "; ");
  }

  /// An input without a name takes the first place that is free.
  [[nodiscard]] std::size_t position_of(const std::string& name) const {
    for (std::size_t index = 0; index < declared_.size(); ++index)
      if (name.empty() ? made_.values[index] == nullptr : declared_[index].name == name)
        return index;
    throw Failure(
        "{}; the file takes {}",
        name.empty() ? "there are too many inputs" : fmt::format("there is no input '{}'", name),
        describe_declared());
  }

  void add_saved(const RawTensor& tensor) {
    const bool is_numbered = parse_integer(tensor.name) && !has_item(made_.names, tensor.name);
    Ort::Value& value = made_.values[position_of(is_numbered ? "" : tensor.name)];
    const ElementType* type = find_element_type(tensor.dtype);
    if (type == nullptr) throw Unsupported("ONNX Runtime takes no input of " + tensor.dtype);
    value = empty_tensor(*type, tensor.shape);
    if (tensor.bytes.size() != value.GetTensorTypeAndShapeInfo().GetElementCount() * type->size)
      throw Failure("the saved input '{}' is cut off", tensor.name);
    std::memcpy(value.GetTensorMutableRawData(), tensor.bytes.data(), tensor.bytes.size());
  }

  void add_drawn(std::size_t position, InputSpec spec) {
    const ElementType* type =
        spec.follows_model ? declared_[position].type : find_element_type(spec.dtype);
    if (type == nullptr) throw Unsupported("ONNX Runtime takes no input of " + spec.dtype);
    spec.dtype = type->name;
    std::ranges::replace(spec.shape, kBatchDimension, batch_size_.value_or(1));
    Ort::Value& value = made_.values[position] = empty_tensor(*type, spec.shape);
    void* data = value.GetTensorMutableRawData();
    std::size_t index = 0;
    for (const double number :
         draws_.draw(spec, value.GetTensorTypeAndShapeInfo().GetElementCount()))
      type->write(data, index++, number);
  }

  std::int64_t free_size(const DeclaredInput& input, std::size_t axis) {
    const std::string& name = input.symbols[axis];
    const bool has_batch_symbol = std::ranges::any_of(input.symbols, [](const std::string& symbol) {
      return symbol.find("batch") != std::string::npos;
    });
    const bool is_batch = has_batch_symbol ? name.find("batch") != std::string::npos : axis == 0;
    if (is_batch && !dimensions_.contains(name)) {
      has_free_batch_ = true;
      return batch_size_.value_or(1);
    }
    const std::optional<std::int64_t> size = field<std::int64_t>(dimensions_, name);
    const bool can_be_set = !name.empty() && !is_reserved_setting(name);
    if (!size || !can_be_set) {
      throw Failure("size {} of its input '{}' is free; set it with {} (the file takes {})",
                    axis + 1, input.name, can_be_set ? fmt::format("--dim {}=N", name) : "--input",
                    describe_declared());
    }
    made_.settings.emplace(name, *size);
    return *size;
  }

  /// A graph does not say which integers it takes, but these names of transformers' do.
  InputSpec spec_from_graph(const DeclaredInput& input) {
    InputSpec spec{.shape = input.shape, .follows_model = true};
    for (std::size_t axis = 0; axis < spec.shape.size(); ++axis)
      if (spec.shape[axis] < 0) spec.shape[axis] = free_size(input, axis);
    if (input.name.ends_with("attention_mask")) spec.fill = 1;
    if (input.name.ends_with("token_type_ids")) spec.fill = 0;
    return spec;
  }

  std::vector<DeclaredInput> declared_;
  Fields dimensions_;
  std::optional<std::int64_t> batch_size_;
  bool has_free_batch_ = false;
  InputDraws draws_;
  GraphInputs made_;
};

}  // namespace

std::vector<Ort::Value> batched(const std::vector<Ort::Value>& request, int count,
                                std::optional<std::int64_t> batch_size) {
  return mapped(request, [&](const Ort::Value& tensor) {
    const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
    const ElementType& type = *find_element_type(info.GetElementType());
    Sizes shape = info.GetShape();
    const auto copies = static_cast<std::size_t>(shape.empty() ? 1 : count);
    auto axis = batch_size ? std::ranges::find(shape, *batch_size) : shape.end();
    if (axis == shape.end()) axis = shape.begin();
    const std::size_t slices =
        std::accumulate(shape.begin(), axis, std::size_t{1}, std::multiplies{});
    if (!shape.empty()) *axis *= count;
    Ort::Value joined = empty_tensor(type, shape);
    const std::size_t bytes = info.GetElementCount() * type.size / std::max<std::size_t>(1, slices);
    for (std::size_t place = 0; place < slices * copies; ++place)
      std::memcpy(joined.GetTensorMutableData<char>() + (place * bytes),
                  static_cast<const char*>(tensor.GetTensorRawData()) + (place / copies * bytes),
                  bytes);
    return joined;
  });
}

GraphInputs make_graph_inputs(const Ort::Session& session, const ModelDefinition& definition,
                              std::optional<std::int64_t> batch_size) {
  InputMaker maker(session, definition.dims, batch_size);
  for (const InputSpec& input : definition.inputs) maker.add(input);
  return maker.finish(!definition.inputs.empty());
}

}  // namespace userbench
