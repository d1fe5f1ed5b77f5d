#include "engines/onnxruntime/elements.hpp"

#include <onnxruntime_cxx_api.h>

#include "base/sequences.hpp"

namespace userbench {
namespace {

template <class Value>
constexpr ElementType element_type(std::string_view name) {
  // The 16-bit floats convert only from and to float.
  using Number = std::conditional_t<std::is_class_v<Value>, float, Value>;
  return {
      Ort::TypeToTensorType<Value>::type, name, sizeof(Value),
      [](const void* values, std::size_t index) {
        return static_cast<double>(static_cast<Number>(static_cast<const Value*>(values)[index]));
      },
      [](void* values, std::size_t index, double value) {
        static_cast<Value*>(values)[index] = static_cast<Value>(static_cast<Number>(value));
      }};
}

constexpr std::array kElementTypes{element_type<float>("float32"),
                                   element_type<double>("float64"),
                                   element_type<Ort::Float16_t>("float16"),
                                   element_type<Ort::BFloat16_t>("bfloat16"),
                                   element_type<std::int64_t>("int64"),
                                   element_type<std::int32_t>("int32"),
                                   element_type<std::int16_t>("int16"),
                                   element_type<std::int8_t>("int8"),
                                   element_type<std::uint64_t>("uint64"),
                                   element_type<std::uint32_t>("uint32"),
                                   element_type<std::uint16_t>("uint16"),
                                   element_type<std::uint8_t>("uint8"),
                                   element_type<bool>("bool")};

}  // namespace

const ElementType* find_element_type(ONNXTensorElementDataType id) {
  return find_item(kElementTypes, id, &ElementType::id);
}

const ElementType* find_element_type(std::string_view name) {
  return find_item(kElementTypes, name, &ElementType::name);
}

}  // namespace userbench
