#pragma once

#include <ankerl/unordered_dense.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

namespace userbench {

struct JsonKeyHash : std::hash<std::string_view> {
  using is_transparent = void;
};

template <class Key, class Value, class... Unused>
struct JsonObject : ankerl::unordered_dense::map<Key, Value, JsonKeyHash, std::equal_to<>> {
  using ankerl::unordered_dense::map<Key, Value, JsonKeyHash, std::equal_to<>>::map;
  using key_compare = std::equal_to<>;
};

/// Both functions replace bytes that are not UTF-8, so that any name gives valid JSON.
std::string dump_line(const Json& json);
std::string dump_document(const Json& json);

/// Throws an InputError that names `source` and the line. The NaN and Infinity that Python and
/// Google Benchmark write are read as null.
Json parse_json(std::string_view text, std::string_view source);

/// Returns the library's message without its error code.
std::string describe_json_error(const std::exception& error);

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// Returns the member, unless it is absent or null.
template <class Value>
std::optional<Value> optional_member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->template get<Value>();
}

}  // namespace userbench

// Every file that uses Json must see the same conversions.
#include "base/json_members.hpp"
