#include "base/json.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"

using userbench::Json;
using userbench::Scalar;

void nlohmann::adl_serializer<Scalar>::to_json(Json& json, const Scalar& value) {
  std::visit(
      [&]<class Value>(const Value& held) {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          json = nullptr;
        } else {
          json = held;
        }
      },
      value);
}

void nlohmann::adl_serializer<Scalar>::from_json(const Json& json, Scalar& value) {
  if (json.is_null()) {
    value = std::monostate{};
  } else if (json.is_boolean()) {
    value = json.get<bool>();
  } else if (json.is_number_integer()) {
    value = json.get<std::int64_t>();
  } else if (json.is_number()) {
    value = json.get<double>();
  } else {
    value = json.is_string() ? json.get<std::string>() : userbench::dump_line(json);
  }
}

namespace userbench {
namespace {

std::string with_null_for_non_finite(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    if (text.front() == '"') in_string = !in_string;
    for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      piece = "null";
    }
    strict += piece;
    text.remove_prefix(std::min(length, text.size()));
  }
  return strict;
}

}  // namespace

std::string dump_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string dump_document(const Json& json) {
  constexpr int kIndent = 4;  // as TorchBench's files
  return json.dump(kIndent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json parse_json(std::string_view text, std::string_view source) {
  // Copying and printing a document recurse, so a bottomless one would overflow the stack.
  static constexpr int kMaxDepth = 100;
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxDepth) {
      throw InputError(fmt::format("{}: nested more than {} levels deep", source, kMaxDepth));
    }
    return true;
  };
  try {
    return Json::parse(with_null_for_non_finite(text), limit_depth);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not valid JSON: {}", source, describe_json_error(error)));
  }
}

std::string describe_json_error(const std::exception& error) {
  const std::string message = error.what();
  const std::size_t code_end = message.find("] ");
  return code_end == std::string::npos ? message : message.substr(code_end + 2);
}

}  // namespace userbench
