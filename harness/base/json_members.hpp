#pragma once

#include <cmath>
#include <limits>
#include <variant>

#include "base/enum_names.hpp"

// A struct declares its JSON form once, and that serves both writing and reading:
//
//   void json_members(auto& member) {
//     member.required("case", id);
//     JSON_EACH(member, warnings, settings);
//   }
//
// A key that is absent or null leaves its member as it is. Include base/json.hpp to use this file.
namespace userbench {

struct JsonWriter {
  Json& object;

  void operator()(const char* key, const auto& value) const { object[key] = value; }
  /// Reading fails without this key.
  void required(const char* key, const auto& value) const { object[key] = value; }
  /// The key is written for other programs, and never read.
  void derived(const char* key, const auto& value) const { object[key] = value; }
  /// The key is left out while the value is empty, zero or false.
  template <class Value>
  void if_set(const char* key, const Value& value) const {
    if constexpr (requires { value.empty(); }) {
      if (!value.empty()) object[key] = value;
    } else if (value) {
      object[key] = value;
    }
  }
  /// The key is left out while the value is the usual one.
  template <class Value>
  void unless(const char* key, const Value& value, const Value& usual) const {
    if (value != usual) object[key] = value;
  }
  /// Empty text is written as null.
  void or_null(const char* key, const std::string& text) const { object[key] = text_or_null(text); }
  /// The text is itself JSON, and is written as such.
  void embedded(const char* key, const std::string& text) const { object[key] = Json::parse(text); }
  /// A number that is not finite is written as null, and read as NaN.
  void with_nans(const char* key, const std::vector<double>& all) const { object[key] = all; }
};

struct JsonReader {
  const Json& object;

  template <class Value>
  void operator()(const char* key, Value& value) const {
    const auto found = object.find(key);
    if (found != object.end() && !found->is_null()) read(key, *found, value);
  }
  void required(const char* key, auto& value) const { read(key, object.at(key), value); }
  void derived(const char* /*key*/, const auto& /*value*/) const {}
  void if_set(const char* key, auto& value) const { (*this)(key, value); }
  void unless(const char* key, auto& value, const auto& /*usual*/) const { (*this)(key, value); }
  void or_null(const char* key, std::string& text) const { (*this)(key, text); }
  void embedded(const char* key, std::string& text) const { text = dump_line(object.at(key)); }
  void with_nans(const char* key, std::vector<double>& all) const {
    for (const Json& number : object.at(key))
      all.push_back(number.is_null() ? std::nan("") : number.get<double>());
  }

 private:
  template <class Value>
  static void read(const char* key, const Json& json, Value& value) {
    require_in_range<Value>(key, json);
    value = json.get<Value>();
  }

  /// The JSON library would cast a number to a narrower integer without a check.
  template <class Value>
  static void require_in_range(const char* key, const Json& json) {
    if constexpr (std::signed_integral<Value>) {
      const double limit = std::ldexp(1.0, std::numeric_limits<Value>::digits);
      if (json.is_number() && std::abs(json.get<double>()) >= limit)
        throw Json::out_of_range::create(0, json.dump() + " is too large for \"" + key + '"',
                                         nullptr);
    } else if constexpr (requires { requires std::signed_integral<typename Value::value_type>; }) {
      // A lone number iterates as a list of one, so this serves optionals and vectors alike.
      if (json.is_string()) return;
      for (const Json& item : json) require_in_range<typename Value::value_type>(key, item);
    }
  }
};

template <class Value>
concept HasJsonMembers = requires(Value value, JsonReader& reader) { value.json_members(reader); };

/// A type that is saved as another type has saved() and from_saved().
template <class Value>
concept HasSavedForm = requires(const Value value) { Value::from_saved(value.saved()); };

}  // namespace userbench

template <userbench::HasJsonMembers Value>
struct nlohmann::adl_serializer<Value> {
  static void to_json(userbench::Json& json, const Value& value) {
    userbench::JsonWriter writer{json = userbench::Json::object()};
    const_cast<Value&>(value).json_members(writer);  // a writer changes nothing
  }
  static void from_json(const userbench::Json& json, Value& value) {
    userbench::JsonReader reader{json};
    value.json_members(reader);
  }
};

template <userbench::HasSavedForm Value>
struct nlohmann::adl_serializer<Value> {
  static void to_json(userbench::Json& json, const Value& value) { json = value.saved(); }
  static void from_json(const userbench::Json& json, Value& value) {
    value = Value::from_saved(json.get<decltype(value.saved())>());
  }
};

template <userbench::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(userbench::Json& json, Enum value) { json = userbench::to_string(value); }
  static void from_json(const userbench::Json& json, Enum& value) {
    value = userbench::parse_enum<Enum>(json.get<std::string>()).value_or(names_of(value).unknown);
  }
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

/// A variant takes the alternative that suits the JSON value, or else that value's text.
template <class... Values>
struct nlohmann::adl_serializer<std::variant<Values...>> {
  using Variant = std::variant<Values...>;

  static void to_json(userbench::Json& json, const Variant& value) {
    std::visit([&](const auto& held) { json = held; }, value);
  }
  static void from_json(const userbench::Json& json, Variant& value) {
    const auto take = [&]<class Value>(bool suits, Value held) {
      if constexpr ((std::is_same_v<Value, Values> || ...)) {
        if (suits) value = json.get_to(held);
        return suits;
      } else {
        return false;
      }
    };
    if (!take(json.is_string(), std::string()) && !take(json.is_null(), std::monostate()) &&
        !take(json.is_boolean(), false) && !take(json.is_number_integer(), std::int64_t()) &&
        !take(json.is_number(), 0.0) && !take(json.is_array(), std::vector<std::int64_t>()))
      value = userbench::dump_line(json);
  }
};

template <>
struct nlohmann::adl_serializer<std::monostate> {
  static void to_json(userbench::Json& json, std::monostate /*null*/) { json = nullptr; }
  static void from_json(const userbench::Json& /*json*/, std::monostate& /*null*/) {}
};
