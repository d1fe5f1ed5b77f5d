#pragma once

#include <onnxruntime_c_api.h>

#include <string>

namespace userbench {

/// A type of the values in a tensor.
struct ElementType {
  ONNXTensorElementDataType id;
  /// PyTorch's name for it, such as "float32".
  std::string_view name;
  std::size_t size;
  double (*read)(const void* values, std::size_t index);
  void (*write)(void* values, std::size_t index, double value);
};

/// These return null for a type that holds no plain numbers, such as text.
const ElementType* find_element_type(ONNXTensorElementDataType id);
const ElementType* find_element_type(std::string_view name);

}  // namespace userbench
