#include "models/spec/input_spec.hpp"

#include <cmath>
#include <ranges>
#include <set>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/spec/yaml_sections.hpp"

namespace userbench {
namespace {

std::string read_dtype(const Value& name) {
  return name.as_choice("dtype", {"float32", "float64", "float16", "bfloat16", "float8_e4m3fn",
                                  "float8_e5m2", "complex64", "complex128", "int64", "int32",
                                  "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool"});
}

bool is_integer_dtype(const std::string& dtype) { return dtype.find("int") != std::string::npos; }

void set_range(InputSpec& input, std::pair<double, double> range, const Value& source) {
  const auto [low, high] = *(input.range = range);
  if (low >= high) source.fail("the second number is excluded, so it must be the larger");
  if (!is_integer_dtype(input.dtype)) return;
  if (std::trunc(low) == std::trunc(high)) source.fail("that range holds no whole number");
  // A value that does not fit would wrap round.
  const bool is_signed = input.dtype.starts_with("int");
  const auto bits = static_cast<int>(*parse_integer(input.dtype.substr(is_signed ? 3 : 4)));
  const double limit = std::ldexp(1.0, std::min(is_signed ? bits - 1 : bits, 62));
  if (low < (is_signed ? -limit : 0) || high > limit)
    source.fail("{} cannot hold that range; keep it within {}..{}", input.dtype,
                is_signed ? -limit : 0, limit);
}

/// Reads None, a truth value or a number, as Python or YAML spells it.
std::optional<Scalar> parse_plain_value(const std::string& text) {
  const std::string word = lowercase(trim(text));
  if (word == "none" || word == "null") return Scalar();
  if (word == "true" || word == "false") return word == "true";
  if (const auto whole = parse_integer(word)) return *whole;
  if (const auto number = parse_number(word)) return *number;
  return std::nullopt;
}

InputSpec plain(Scalar value) {
  return {.kind = InputSpec::Kind::kValue, .value = std::move(value)};
}

InputSpec parse_tensor(const Value& value) {
  const std::vector<std::string> parts = split(value.text, ':');
  InputSpec input{.follows_model = true};
  for (const std::string& size : split(lowercase(value.text.substr(0, value.text.find(':'))), 'x'))
    input.shape.push_back(parse_integer(size).value_or(0));
  if (input.shape.empty() || std::ranges::min(input.shape) < 1 ||
      std::ranges::max(input.shape) > std::numeric_limits<int>::max()) {
    value.fail(
        "expected sizes such as 1x3x224x224 or 1x128:int64:0..50, or a number such as 3:int, not "
        "'{}'",
        value.text);
  }
  for (const std::string& part : parts | std::views::drop(1)) {
    const std::size_t dots = part.find("..");
    if (dots == std::string::npos) {
      if (!input.follows_model || input.range)
        value.fail("expected SIZES:DTYPE:LOW..HIGH, not '{}'", value.text);
      input.dtype = read_dtype({part, value.origin});
      input.follows_model = false;
      continue;
    }
    set_range(input,
              {Value{part.substr(0, dots), value.origin}.as_number(),
               Value{part.substr(dots + 2), value.origin}.as_number()},
              value);
  }
  return input;
}

InputSpec parse_unnamed(const Value& value) {
  const std::string lower = lowercase(trim(value.text));
  const Value literal{value.text.substr(0, value.text.rfind(':')), value.origin};
  if (lower.ends_with(".pt") || lower.ends_with(".pth")) return {.file = value.as_existing_file()};
  if (lower.ends_with(":str")) return plain(literal.text);
  if (lower.ends_with(":int") || lower.ends_with(":float")) {
    const bool is_whole = lower.ends_with(":int");
    if (const auto whole = parse_integer(trim(literal.text)); whole && is_whole)
      return plain(*whole);
    if (const auto real = parse_number(trim(literal.text)); real && !is_whole) return plain(*real);
    value.fail("'{}' is not one number; for a tensor, write {}:{}", value.text, literal.text,
               is_whole ? "int64" : "float32");
  }
  // A bare number is the size of a tensor.
  if (const std::optional<Scalar> word = parse_plain_value(lower); word && !parse_number(lower))
    return plain(*word);
  return parse_tensor(value);
}

InputSpec read_tensor(const YamlNode& node, const std::vector<std::string>& dimensions) {
  InputSpec input{.follows_model = node.find("dtype") == nullptr};
  for (const Value& size : node.require("shape").values()) {
    if (parse_number(trim(size.text))) {
      input.shape.push_back(size.as_integer(1));
      continue;
    }
    const std::string name = size.as_choice("dimension", dimensions);
    if (name != "batch") input.named_sizes[input.shape.size()] = name;
    input.shape.push_back(name == "batch" ? kBatchDimension : 0);
  }
  if (const YamlNode* dtype = node.find("dtype")) input.dtype = read_dtype(dtype->scalar());
  if (const YamlNode* fill = node.find("fill")) input.fill = fill->scalar().as_number();
  if (const YamlNode* range = node.find("range")) {
    if (input.fill) range->value.fail("give either a range or a fill");
    set_range(input, read_two_numbers(*range), range->value);
  }
  return input;
}

InputSpec read_input(const YamlNode& node, const std::vector<std::string>& dimensions);

/// Reads the one entry that says what an input is, when that is no drawn tensor.
InputSpec read_entry(const YamlNode& entry, const std::vector<std::string>& dimensions) {
  const std::string key = normal_key(entry.key.text);
  if (key == "file") return {.file = entry.scalar().as_existing_file()};
  if (key == "text") return plain(entry.scalar().text);
  if (key == "value" && entry.kind == YamlNode::Kind::kNull) return plain({});
  if (key == "value")
    return plain(parse_plain_value(entry.scalar().text).value_or(entry.value.text));
  InputSpec input{.kind = *parse_enum<InputSpec::Kind>(key)};
  for (const YamlNode& item : key == "dict" ? entry.map() : entry.list()) {
    input.items.push_back(read_input(item, dimensions));
    if (key == "dict") input.items.back().name = item.key.text;
  }
  return input;
}

InputSpec read_input(const YamlNode& node, const std::vector<std::string>& dimensions) {
  const std::vector<std::string> kinds{"file", "value", "text", "list", "tuple", "dict"};
  std::vector<std::string> keys{"name", "shape", "dtype", "range", "fill"};
  node.allow_only(keys += kinds);
  const YamlNode* name = node.find("name");
  const auto entry = std::ranges::find_if(
      node.map(), [&](const YamlNode& each) { return has_item(kinds, normal_key(each.key.text)); });
  if (entry != node.map().end() && node.map().size() > (name == nullptr ? 1 : 2))
    node.value.fail("'{0}' says all that this input is; keep only '{0}'", entry->key.text);
  InputSpec input =
      entry == node.map().end() ? read_tensor(node, dimensions) : read_entry(*entry, dimensions);
  if (name != nullptr) input.name = name->scalar().text;
  return input;
}

}  // namespace

bool InputSpec::has_batch() const {
  return has_item(shape, kBatchDimension) || std::ranges::any_of(items, &InputSpec::has_batch);
}

bool InputSpec::draws_any_integers() const {
  return (is_integer_dtype(dtype) && !range && !fill) ||
         std::ranges::any_of(items, &InputSpec::draws_any_integers);
}

InputSpec parse_input_flag(const Value& value) {
  const std::size_t equals = value.text.find('=');
  const std::string name(trim(value.text.substr(0, equals)));
  const bool is_named = equals != std::string::npos && !name.empty() &&
                        name.find_first_of("/.: ") == std::string::npos;
  if (!is_named) return parse_unnamed(value);
  InputSpec input = parse_unnamed({value.text.substr(equals + 1), value.origin, value.folder});
  input.name = name;
  return input;
}

std::vector<InputSpec> read_inputs(const YamlNode& node, std::vector<std::string> dimensions) {
  dimensions.insert(dimensions.begin(), "batch");
  std::vector<InputSpec> inputs =
      mapped(node.list(), [&](const YamlNode& item) { return read_input(item, dimensions); });
  check_keywords(inputs, node.value);
  return inputs;
}

void check_keywords(const std::vector<InputSpec>& inputs, const Value& source) {
  std::set<std::string> names;
  for (const InputSpec& input : inputs) {
    if (input.name.empty() && !names.empty())
      source.fail("an input without a name comes after one with a name; put it first");
    if (!input.name.empty() && !names.insert(input.name).second)
      source.fail("two inputs have the name '{}'; keep one", input.name);
  }
}

}  // namespace userbench
