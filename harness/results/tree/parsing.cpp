#include "results/tree/parsing.hpp"

#include <simdjson.h>

#include "base/json.hpp"
#include "base/json_text.hpp"

namespace userbench {
namespace {

namespace dom = simdjson::dom;

/// The result is valid until the next call. It is empty for all that is not strict JSON, which
/// parse_json() then either accepts, as it does NaN, or explains.
std::optional<dom::object> parse_strictly(const std::string& text) {
  thread_local dom::parser parser;
  // A longer text might have more than kMostJsonValues, which only parse_json() checks.
  if (text.size() > 2 * kMostJsonValues) return std::nullopt;
  if (parser.capacity() < text.size() &&
      parser.allocate(text.size() + (text.size() / 4), kDeepestJson) != 0)
    return std::nullopt;
  dom::object root;
  return parser.parse(text).get(root) == 0 ? std::optional(root) : std::nullopt;
}

struct RepeatedKey : std::exception {};

/// `convert` takes a member's key and value.
template <class Convert>
Json object_of(dom::object source, const Convert& convert) {
  Json json = Json::object();
  auto& members = json.get_ref<Json::object_t&>();
  members.reserve(source.size());
  for (const auto [key, value] : source)
    if (!members.try_emplace(std::string(key), convert(key, value)).second) throw RepeatedKey();
  return json;
}

template <class Convert>
Json array_of(dom::array source, const Convert& convert) {
  Json json = Json::array();
  json.get_ref<Json::array_t&>().reserve(source.size());
  for (const dom::element item : source) json.push_back(convert(item));
  return json;
}

Json whole(dom::element source) {
  switch (source.type()) {
    case dom::element_type::OBJECT:
      return object_of(source, [](std::string_view, dom::element value) { return whole(value); });
    case dom::element_type::ARRAY:
      return array_of(source, whole);
    case dom::element_type::STRING:
      return source.get_string().value();
    case dom::element_type::INT64:
      return source.get_int64().value();
    case dom::element_type::UINT64:
      return source.get_uint64().value();
    case dom::element_type::BOOL:
      return source.get_bool().value();
    default:
      return source.is_number() ? Json(source.get_double().value()) : Json();
  }
}

Json without_profile_rows(std::string_view key, dom::element value) {
  return key == "profile" && value.is_object() ? Json{{"rows", Json::array()}} : whole(value);
}

Json case_outline(dom::element source, const std::set<std::string>& whole_cases) {
  std::string_view id;
  if (source["id"].get(id) != 0 || whole_cases.contains(std::string(id))) return whole(source);
  return object_of(source, [](std::string_view key, dom::element value) {
    return key == "processes" ? Json::array() : without_profile_rows(key, value);
  });
}

/// Google Benchmark writes a counter beside its own key of the same name. We read none of these.
bool may_name_a_counter(std::string_view key) {
  return key == R"("threads")" || key == R"("iterations")" || key == R"("repetitions")" ||
         key == R"("label")";
}

template <class Convert>
Json parse_members(const std::string& text, std::string_view source, const Convert& convert) {
  try {
    if (const std::optional<dom::object> root = parse_strictly(text))
      return object_of(*root, convert);
  } catch (const RepeatedKey&) {  // NOLINT(bugprone-empty-catch): parse_json() names its line
  }
  const bool is_google_benchmark = text.find(R"("benchmarks":)") != std::string_view::npos;
  return is_google_benchmark ? parse_json(text, source, may_name_a_counter)
                             : parse_json(text, source);
}

template <class Convert>
Json parse_cases(const std::string& text, std::string_view source, const Convert& convert) {
  return parse_members(text, source, [&](std::string_view key, dom::element value) {
    return key == "cases" && value.is_array() ? array_of(value, convert) : whole(value);
  });
}

}  // namespace

Json parse_result_text(const std::string& text, std::string_view source) {
  return parse_members(text, source,
                       [](std::string_view, dom::element value) { return whole(value); });
}

Json parse_without_profiles(const std::string& text, std::string_view source) {
  return parse_cases(text, source, [](dom::element entry) {
    return entry.is_object() ? object_of(entry, without_profile_rows) : whole(entry);
  });
}

Json parse_outline(const std::string& text, std::string_view source,
                   const std::set<std::string>& whole_cases) {
  return parse_cases(text, source,
                     [&](dom::element entry) { return case_outline(entry, whole_cases); });
}

}  // namespace userbench
