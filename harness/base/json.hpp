#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"

template <>
struct nlohmann::adl_serializer<userbench::Scalar> {
  static void to_json(userbench::Json& json, const userbench::Scalar& value);
  /// A list or an object is kept as its JSON text.
  static void from_json(const userbench::Json& json, userbench::Scalar& value);
};

/// An empty optional is null.
template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(userbench::Json& json, const std::optional<Value>& value) {
    json = value ? userbench::Json(*value) : userbench::Json();
  }
  static void from_json(const userbench::Json& json, std::optional<Value>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
  }
};

namespace userbench {

/// Both replace bytes that are not UTF-8, so that any name gives valid JSON.
std::string dump_line(const Json& json);
std::string dump_document(const Json& json);

/// Throws an InputError that names `source` and the line. The NaN and Infinity that Python and
/// Google Benchmark write are read as null.
Json parse_json(std::string_view text, std::string_view source);

/// The library's message without its error code.
std::string describe_json_error(const std::exception& error);

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The member, unless it is absent or null.
template <class Value>
std::optional<Value> optional_member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->template get<Value>();
}

/// Leaves `value` alone when the member is absent or null.
template <class Value>
void read_member(const Json& object, const char* key, Value& value) {
  if (auto found = optional_member<Value>(object, key)) value = std::move(*found);
}

template <class Value>
void read_member(const Json& object, const char* key, std::optional<Value>& value) {
  value = optional_member<Value>(object, key);
}

}  // namespace userbench
