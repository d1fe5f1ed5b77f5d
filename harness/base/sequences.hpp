#pragma once

#include <algorithm>
#include <functional>
#include <ranges>
#include <vector>

namespace userbench {

/// Returns what `convert`, which may be a pointer to a member, gives for each item.
template <std::ranges::range Range, class Convert>
auto mapped(Range&& items, const Convert& convert) {
  std::vector<
      std::remove_cvref_t<std::invoke_result_t<Convert, std::ranges::range_reference_t<Range>>>>
      all;
  if constexpr (std::ranges::sized_range<Range>) all.reserve(std::ranges::size(items));
  for (auto&& item : items) all.push_back(std::invoke(convert, item));
  return all;
}

/// Whether some item, or the member of it that `key_of` names, equals `wanted`.
template <std::ranges::range Range, class KeyOf = std::identity>
bool has_item(const Range& items, const auto& wanted, KeyOf key_of = {}) {
  return std::ranges::find(items, wanted, key_of) != std::ranges::end(items);
}

/// Returns the first item whose member `key_of` equals `wanted`, or null.
template <std::ranges::range Range>
auto* find_item(Range&& items, const auto& wanted, auto key_of) {
  const auto found = std::ranges::find(items, wanted, key_of);
  return found == std::ranges::end(items) ? nullptr : &*found;
}

template <class Item>
std::vector<Item>& operator+=(std::vector<Item>& items,
                              std::type_identity_t<std::vector<Item>> more) {
  std::ranges::move(more, std::back_inserter(items));
  return items;
}

}  // namespace userbench
