#include "models/spec/external_model.hpp"

#include "base/text.hpp"

namespace userbench {
namespace {

std::string name_from(std::string source) {
  for (const std::string_view library : {"torchvision:", "timm:", "transformers:"})
    if (source.starts_with(library)) source.erase(0, library.size());
  source.erase(0, source.rfind('/') + 1);
  if (const std::size_t extension = source.find(".py:"); extension != std::string::npos)
    source.erase(extension, 3);
  std::ranges::replace(source, ':', '.');
  return source;
}

InputSpec parse_input(const Value& value) {
  const std::size_t colon = value.text.find(':');
  InputSpec input;
  for (const std::string& size : split(lowercase(value.text.substr(0, colon)), 'x'))
    input.shape.push_back(parse_integer(size).value_or(0));
  if (input.shape.empty() || std::ranges::min(input.shape) < 1 ||
      std::ranges::max(input.shape) > std::numeric_limits<int>::max()) {
    value.fail("expected sizes such as 1x3x224x224 or 1x128:int64, not '{}'", value.text);
  }
  if (colon != std::string::npos) {
    input.dtype =
        Value{value.text.substr(colon + 1), value.origin}.as_choice("dtype", dtype_names());
  }
  return input;
}

}  // namespace

ModelConfig external_model_config(const Value& source, bool is_file,
                                  const std::vector<Value>& inputs) {
  ModelConfig config{
      .name = read_model_name(
          {is_file ? source.as_path().stem().string() : name_from(source.text), source.origin})};
  if (is_file) {
    config.definition.file = source.as_existing_file();
    if (inputs.empty())
      source.fail("the inputs of {} are unknown; add --input 1x3x224x224, or write a model YAML",
                  source.text);
  } else {
    config.definition.source = source.text;
  }
  for (const Value& value : inputs) {
    InputSpec input = parse_input(value);
    const auto batch_size = static_cast<int>(std::exchange(input.shape.front(), kBatchDimension));
    if (!config.definition.inputs.empty() && batch_size != config.batch_size.at("eval"))
      value.fail("the first size is the batch, so it must be the same in every --input");
    config.batch_size = {{"eval", batch_size}, {"train", batch_size}};
    config.definition.inputs.push_back(std::move(input));
  }
  return config;
}

}  // namespace userbench
