#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>

namespace userbench {

/// One JSON value; std::monostate is null, which stands for unknown.
using Scalar = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// Named facts in key order, such as a case's settings or a run's environment.
using Fields = std::map<std::string, Scalar, std::less<>>;

inline std::string to_text(const Scalar& value) {
  return std::visit(
      []<class Value>(const Value& held) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return "unknown";
        } else {
          return fmt::to_string(held);
        }
      },
      value);
}

template <class Value>
Scalar known_or_null(const std::optional<Value>& value) {
  return value ? Scalar(*value) : Scalar();
}

/// The field, if it is there and has that type.
template <class Value>
std::optional<Value> field(const Fields& fields, std::string_view key) {
  const auto found = fields.find(key);
  if (found == fields.end() || !std::holds_alternative<Value>(found->second)) return std::nullopt;
  return std::get<Value>(found->second);
}

}  // namespace userbench
