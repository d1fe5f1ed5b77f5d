#include "base/json.hpp"

#include "base/errors.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

namespace userbench {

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
  try {
    return Json::parse(screened_json(text, source, may_repeat), nullptr, /*allow_exceptions=*/true,
                       /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    throw InputError("{}: not valid JSON: {}", source, describe_json_error(error));
  }
}

std::string describe_json_error(const std::exception& error) {
  // The library's message quotes the last token, which may be the rest of the file.
  constexpr std::size_t kLongest = 400;
  const std::string message(truncate_to_width(error.what(), kLongest));
  const std::size_t code_end = message.find("] ");
  return code_end == std::string::npos ? message : message.substr(code_end + 2);
}

}  // namespace userbench
