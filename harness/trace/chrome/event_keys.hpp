#pragma once

#include <bitset>
#include <string>

#include "base/enum_names.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace userbench {

enum class TraceKey : std::uint8_t { kKind, kCategory, kName, kPid, kTid, kTime, kDuration, kArgs };

constexpr EnumNames<TraceKey, 8> names_of(TraceKey) {
  return {{"ph", "cat", "name", "pid", "tid", "ts", "dur", "args"}, TraceKey::kArgs};
}

/// Recognises the keys of one event, in turn.
class EventKeys {
 public:
  /// Returns nothing for an unused key. Throws an InputError for a repeated or wrongly cased key.
  std::optional<TraceKey> take(std::string_view text) {
    const std::optional<TraceKey> key = parse_enum<TraceKey>(text);
    if (!key) {
      if (text.size() <= kLongest && parse_enum<TraceKey>(lowercase(text)))
        throw InputError("write the key \"" + std::string(text) + "\" in lower case");
      return key;
    }
    auto seen = seen_[static_cast<std::size_t>(*key)];
    if (seen) throw InputError("the key \"" + std::string(text) + "\" is there twice; keep one");
    seen = true;
    return key;
  }

 private:
  static constexpr std::size_t kLongest = 4;

  std::bitset<names_of(TraceKey{}).words.size()> seen_;
};

}  // namespace userbench
