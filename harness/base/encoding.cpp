#include "base/encoding.hpp"

#include <bit>
#include <cstdint>
#include <optional>

namespace userbench {
namespace {

constexpr char32_t kReplacement = 0xFFFD;
constexpr char32_t kLastCodePoint = 0x10FFFF;

struct WideForm {
  std::size_t width;
  bool is_big_endian;

  [[nodiscard]] char32_t unit_at(std::string_view bytes, std::size_t offset) const {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const char byte = bytes[offset + (is_big_endian ? i : width - 1 - i)];
      unit = (unit << 8U) | static_cast<unsigned char>(byte);
    }
    return unit;
  }
};

/// JSON and YAML begin with a mark or with ASCII, so the first unit tells.
std::optional<WideForm> wide_form_of(std::string_view bytes) {
  for (const WideForm form : {WideForm{4, false}, {4, true}, {2, false}, {2, true}}) {
    const char32_t first = bytes.size() < form.width ? 0 : form.unit_at(bytes, 0);
    if (first == 0xFEFF || (first > 0 && first < 0x80)) return form;
  }
  return std::nullopt;
}

bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xE000; }

std::size_t utf8_length(char32_t point) {
  if (point < 0x800) return point < 0x80 ? 1 : 2;
  return point < 0x10000 ? 3 : 4;
}

void append_utf8(std::string& text, char32_t point) {
  const std::size_t length = utf8_length(point);
  const char32_t lead = length == 1 ? 0 : 0xFF00U >> length;
  text += static_cast<char>(lead | (point >> (6 * (length - 1))));
  for (std::size_t left = length - 1; left > 0; --left)
    text += static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
}

std::string narrowed(std::string_view bytes, WideForm form) {
  std::string text;
  text.reserve(bytes.size() / form.width);
  for (std::size_t at = 0; at + form.width <= bytes.size(); at += form.width) {
    char32_t point = form.unit_at(bytes, at);
    if (form.width == 2 && is_surrogate(point) && point < 0xDC00 && at + 4 <= bytes.size()) {
      const char32_t low = form.unit_at(bytes, at + 2);
      if (is_surrogate(low) && low >= 0xDC00) {
        point = 0x10000 + ((point - 0xD800) << 10U) + (low - 0xDC00);
        at += 2;
      }
    }
    append_utf8(text, is_surrogate(point) || point > kLastCodePoint ? kReplacement : point);
  }
  return text;
}

}  // namespace

bool is_wide_text(std::string_view start) { return wide_form_of(start).has_value(); }

std::string decode_text(std::string bytes) {
  if (const std::optional<WideForm> form = wide_form_of(bytes)) bytes = narrowed(bytes, *form);
  while (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  for (std::size_t at = bytes.find('\r'); at != std::string::npos; at = bytes.find('\r', at + 1)) {
    if (bytes[at + 1] != '\n') bytes[at] = '\n';
  }
  return bytes;
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) continue;
    char32_t point = lead & (0x7FU >> length);
    for (std::size_t i = 1; i < length; ++i, ++at) {
      if (at == text.size() || (static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U)
        return false;
      point = (point << 6U) | (static_cast<unsigned char>(text[at]) & 0x3FU);
    }
    if (point < 0x80 || utf8_length(point) != length || is_surrogate(point) ||
        point > kLastCodePoint)
      return false;
  }
  return true;
}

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
