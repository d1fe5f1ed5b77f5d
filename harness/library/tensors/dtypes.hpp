#pragma once

#include <c10/core/ScalarType.h>

#include <map>
#include <string>

namespace userbench {

inline at::ScalarType dtype_named(const std::string& name) {
  static const std::map<std::string, at::ScalarType> dtypes{{"float32", at::kFloat},
                                                            {"float64", at::kDouble},
                                                            {"float16", at::kHalf},
                                                            {"bfloat16", at::kBFloat16},
                                                            {"int64", at::kLong},
                                                            {"int32", at::kInt},
                                                            {"int16", at::kShort},
                                                            {"int8", at::kChar},
                                                            {"uint8", at::kByte},
                                                            {"uint16", at::kUInt16},
                                                            {"uint32", at::kUInt32},
                                                            {"uint64", at::kUInt64},
                                                            {"bool", at::kBool},
                                                            {"complex64", at::kComplexFloat},
                                                            {"complex128", at::kComplexDouble},
                                                            {"float8_e4m3fn", at::kFloat8_e4m3fn},
                                                            {"float8_e5m2", at::kFloat8_e5m2}};
  return dtypes.at(name);
}

}  // namespace userbench
