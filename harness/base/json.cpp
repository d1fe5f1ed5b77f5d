#include "base/json.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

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

/// The library's own searches an object for each key that it adds, which is quadratic.
class TreeBuilder {
 public:
  explicit TreeBuilder(Json& root) : root_(&root) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool key(const std::string& name) {
    open_.back()->get_ref<Json::object_t&>().emplace_back(name, nullptr);
    return true;
  }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& error) {
    throw std::invalid_argument(error.what());
  }

 private:
  Json& next_place() {
    if (open_.empty()) return *root_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back()
                             : parent.get_ref<Json::object_t&>().back().second;
  }
  bool add(Json value) {
    next_place() = std::move(value);
    return true;
  }
  bool open(Json empty) {
    open_.push_back(&(next_place() = std::move(empty)));
    return true;
  }

  Json* root_;
  std::vector<Json*> open_;
};

}  // namespace

std::string dump_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string dump_document(const Json& json) {
  constexpr int kIndent = 4;  // as TorchBench's files
  return json.dump(kIndent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json parse_json(std::string_view text, std::string_view source) {
  return parse_json(text, source, [](std::string_view) { return false; });
}

Json parse_json(std::string_view text, std::string_view source, MayRepeat may_repeat) {
  Json document;
  TreeBuilder builder(document);
  try {
    Json::sax_parse(screened_json(text, source, may_repeat), &builder, Json::input_format_t::json,
                    /*strict=*/true, /*ignore_comments=*/true);
  } catch (const std::invalid_argument& error) {
    throw InputError(fmt::format("{}: not valid JSON: {}", source, describe_json_error(error)));
  }
  return document;
}

std::string describe_json_error(const std::exception& error) {
  // It quotes the last token, which may be the rest of the file.
  constexpr std::size_t kLongest = 400;
  const std::string message(truncate_to_width(error.what(), kLongest));
  const std::size_t code_end = message.find("] ");
  return code_end == std::string::npos ? message : message.substr(code_end + 2);
}

}  // namespace userbench
