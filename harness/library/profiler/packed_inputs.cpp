#include "library/profiler/packed_inputs.hpp"

#include <ATen/core/TensorBody.h>
#include <c10/core/ScalarTypeToTypeMeta.h>

#include "base/text.hpp"

// Each argument is packed as its kind, a count, and that many numbers.
namespace userbench {
namespace {

/// A tensor's kind is its ScalarType, which is never negative.
enum Kind : std::int8_t {
  kOther = -1,
  kTensorList = -2,
  kInteger = -3,
  kIntegerList = -4,
  kFlag = -5,
  kFlagList = -6
};

void add_value(const c10::IValue& value, std::vector<std::int64_t>& packed) {
  if (value.isInt()) packed.push_back(value.toInt());
  if (value.isBool()) packed.push_back(value.toBool() ? 1 : 0);
}

/// Appends the input's numbers to `packed`, and returns its kind.
std::int64_t add_numbers(const c10::IValue& input, bool with_values,
                         std::vector<std::int64_t>& packed) {
  if (input.isTensor()) {
    const at::Tensor& tensor = input.toTensor();
    if (!tensor.defined()) return kOther;
    if (!tensor.is_nested())
      packed.insert(packed.end(), tensor.sizes().begin(), tensor.sizes().end());
    return static_cast<std::int64_t>(tensor.scalar_type());
  }
  if (input.isScalar()) {
    if (with_values) add_value(input, packed);
    return input.isBool() ? kFlag : kInteger;
  }
  if (!input.isList() || input.toListRef().empty()) return kOther;
  const c10::ArrayRef<c10::IValue> items = input.toListRef();
  if (!items.front().isScalar()) return items.front().isTensor() ? kTensorList : kOther;
  for (const c10::IValue& item : items)
    if (with_values) add_value(item, packed);
  return items.front().isBool() ? kFlagList : kIntegerList;
}

void pack(const c10::IValue& input, bool with_values, std::vector<std::int64_t>& packed) {
  const std::size_t start = packed.size();
  packed.resize(start + 2);
  const std::int64_t kind = add_numbers(input, with_values, packed);
  packed[start] = kind;
  packed[start + 1] = static_cast<std::int64_t>(packed.size() - start - 2);
}

Argument unpack(std::int64_t kind, std::vector<std::int64_t> numbers) {
  if (kind >= 0)
    return {std::move(numbers),
            std::string(c10::scalarTypeToTypeMeta(static_cast<at::ScalarType>(kind)).name())};
  if (kind == kOther || kind == kTensorList) return {.type = kind == kOther ? "" : "TensorList"};
  std::vector<std::string> words;
  for (const std::int64_t number : numbers) {
    const char* flag = number == 0 ? "False" : "True";
    words.push_back(kind == kFlag || kind == kFlagList ? flag : std::to_string(number));
  }
  if (kind == kInteger || kind == kFlag) return {.type = "Scalar", .value = join(words, "")};
  return {.type = "ScalarList", .value = words.empty() ? "" : '[' + join(words, ", ") + ']'};
}

}  // namespace

std::string_view pack_inputs(c10::ArrayRef<const c10::IValue> inputs, bool with_values) {
  thread_local std::vector<std::int64_t> packed;
  packed.clear();
  for (const c10::IValue& input : inputs) pack(input, with_values, packed);
  return {reinterpret_cast<const char*>(packed.data()), packed.size() * sizeof(std::int64_t)};
}

Inputs unpack_inputs(std::string_view bytes) {
  std::vector<std::int64_t> packed(bytes.size() / sizeof(std::int64_t));
  bytes.copy(reinterpret_cast<char*>(packed.data()), bytes.size());
  Inputs inputs;
  for (auto next = packed.begin(); next != packed.end(); next += next[1] + 2)
    inputs.push_back(unpack(next[0], {next + 2, next + 2 + next[1]}));
  return inputs;
}

}  // namespace userbench
