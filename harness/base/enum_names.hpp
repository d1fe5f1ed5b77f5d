#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace userbench {

/// The words for an enum's values, in their order.
template <class Enum, std::size_t kCount>
struct EnumNames {
  std::array<std::string_view, kCount> names;

  [[nodiscard]] constexpr std::string_view name(Enum value) const {
    return names.at(static_cast<std::size_t>(value));
  }

  [[nodiscard]] constexpr std::optional<Enum> parse(std::string_view text) const {
    for (std::size_t index = 0; index < kCount; ++index) {
      if (names[index] == text) return static_cast<Enum>(index);
    }
    return std::nullopt;
  }
};

}  // namespace userbench
