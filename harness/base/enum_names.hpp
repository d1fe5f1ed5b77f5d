#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace userbench {

/// The words for an enum's values. An enum gets them from a function names_of() beside it.
template <class Enum, std::size_t kCount>
struct EnumNames {
  std::array<std::string_view, kCount> words;
  /// A word from a later release is read as this value.
  Enum unknown;
};

template <class Enum>
concept NamedEnum = requires(Enum value) { names_of(value).words; };

template <NamedEnum Enum>
constexpr std::string_view to_string(Enum value) {
  return names_of(value).words.at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> parse_enum(std::string_view word) {
  const auto words = names_of(Enum{}).words;
  const auto found = std::ranges::find(words, word);
  return found == words.end() ? std::nullopt : std::optional(Enum(found - words.begin()));
}

}  // namespace userbench
