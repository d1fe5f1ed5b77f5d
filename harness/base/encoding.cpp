#include "base/encoding.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>
#include <simdjson.h>

#include <array>
#include <cstdint>

namespace userbench {
namespace {

/// This stream recognises UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
using TextStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

}  // namespace

bool is_wide_text(std::string_view start) {
  rapidjson::MemoryStream memory(start.data(), start.size());
  return TextStream(memory).GetType() != rapidjson::kUTF8;
}

std::string decode_text(std::string bytes) {
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  if (TextStream input(memory); input.GetType() != rapidjson::kUTF8) {
    using Utf16 = rapidjson::UTF16<unsigned>;
    constexpr unsigned kReplacement = 0xFFFD;
    constexpr unsigned kLastCodePoint = 0x10FFFF;
    rapidjson::StringBuffer text;
    for (unsigned point = 0; input.Peek() != 0 || memory.Tell() < bytes.size();) {
      // Decoding a copy keeps half a surrogate pair from swallowing the character after it.
      const std::array units{input.Take(), input.Peek()};
      rapidjson::GenericStringStream<Utf16> copy(units.data());
      const bool is_valid = Utf16::Decode(copy, &point) && point <= kLastCodePoint;
      if (is_valid && copy.Tell() == units.size()) input.Take();
      rapidjson::UTF8<>::Encode(text, is_valid ? point : kReplacement);
    }
    bytes.assign(text.GetString(), text.GetSize());
  }
  while (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  for (std::size_t at = bytes.find('\r'); at != std::string::npos; at = bytes.find('\r', at + 1))
    if (bytes[at + 1] != '\n') bytes[at] = '\n';
  return bytes;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::size_t count_line_ends(std::string_view text) {
  // A count that fits in a byte is vectorised eight times as wide, and traces are gigabytes.
  constexpr std::size_t kBlockBytes = 224;
  std::size_t total = 0;
  for (std::size_t at = 0; at < text.size(); at += kBlockBytes) {
    std::uint8_t count = 0;
    for (const char c : text.substr(at, kBlockBytes))
      count = static_cast<std::uint8_t>(count + (c == '\n' ? 1 : 0));
    total += count;
  }
  return total;
}

}  // namespace userbench
