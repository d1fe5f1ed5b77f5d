#include "models/spec/external_model.hpp"

#include "base/sequences.hpp"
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

/// The first size of the first tensor is the batch. In any other, it is the first size that is
/// equal.
void mark_batch(ModelConfig& config) {
  config.batch_size.clear();
  for (InputSpec& input : config.definition.inputs) {
    if (input.shape.empty()) continue;
    const auto size = static_cast<int>(input.shape.front());
    if (config.batch_size.empty()) config.batch_size = {{"eval", size}, {"train", size}};
    const auto axis = std::ranges::find(input.shape, config.batch_size.at("eval"));
    if (axis != input.shape.end()) *axis = kBatchDimension;
  }
}

}  // namespace

std::optional<std::pair<std::string, std::string>> split_python_file(const std::string& source) {
  const std::size_t colon = source.rfind(':');
  if (colon == std::string::npos || !source.substr(0, colon).ends_with(".py")) return std::nullopt;
  return std::pair(source.substr(0, colon), source.substr(colon + 1));
}

std::string source_as_given(const Value& source) {
  const auto parts = split_python_file(source.text);
  if (!parts) return source.text;
  const fs::path beside = Value{parts->first, source.origin, source.folder}.as_path();
  return beside.lexically_normal().string() + ':' + parts->second;
}

std::string read_source(const Value& source) {
  const auto parts = split_python_file(source_as_given(source));
  if (source.text.ends_with(".py") || source.text.ends_with(':')) {
    source.fail("name the function or class that makes the model, as in {}:make",
                source.text.substr(0, source.text.find_last_not_of(':') + 1));
  }
  if (!parts) return source.text;
  return Value{parts->first, source.origin}.as_existing_file().string() + ':' + parts->second;
}

ModelConfig external_model_config(const Value& source, bool is_file,
                                  const std::vector<Value>& inputs) {
  ModelConfig config{
      .name = read_model_name(
          {is_file ? source.as_path().stem().string() : name_from(source.text), source.origin})};
  if (is_file) {
    config.definition.file = source.as_existing_file();
  } else {
    config.definition.source = read_source(source);
  }
  config.definition.inputs = mapped(inputs, parse_input_flag);
  if (!inputs.empty()) check_keywords(config.definition.inputs, inputs.front());
  mark_batch(config);
  return config;
}

}  // namespace userbench
