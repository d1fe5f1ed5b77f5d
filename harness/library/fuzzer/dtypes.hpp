#pragma once

#include <optional>
#include <string_view>

namespace userbench {

/// The size of one element of a dtype, given by PyTorch's name for it.
constexpr std::optional<int> element_bytes(std::string_view dtype) {
  if (dtype == "float64" || dtype == "int64") return 8;
  if (dtype == "float32" || dtype == "int32") return 4;
  if (dtype == "float16" || dtype == "bfloat16" || dtype == "int16") return 2;
  if (dtype == "int8" || dtype == "uint8" || dtype == "bool") return 1;
  return std::nullopt;
}

}  // namespace userbench
