#include "protocol/message_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace userbench {
namespace {

/// The first magnitude that the integer under `key` cannot hold; infinite if it is none.
double bound_of(std::string_view key) {
  constexpr std::array kNarrow{"protocol", "pid", "count", "stack_depth", "steps"};
  constexpr std::array kWideEndings{"parameters", "bytes",  "calls", "events", "_faults",
                                    "_switches",  "number", "most",  "shape",  "runs_per_step"};
  if (std::ranges::find(kNarrow, key) != kNarrow.end()) return 0x1p31;
  const auto ends_key = [&](const char* ending) { return key.ends_with(ending); };
  return std::ranges::any_of(kWideEndings, ends_key) ? 0x1p63 : HUGE_VAL;
}

void require_in_range(const Json& value, std::string_view key, std::string_view source) {
  if (value.is_object()) {
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      const bool has_any_keys = name == "settings" || name == "environ" || name == "definition";
      if (!has_any_keys) require_in_range(member, name, source);
    }
  } else if (value.is_array()) {
    for (const Json& item : value) require_in_range(item, key, source);
  } else if (value.is_number() && std::abs(value.get<double>()) >= bound_of(key)) {
    throw InputError(fmt::format("{}: {} is too large for \"{}\"", source, dump_line(value), key));
  }
}

}  // namespace

Json parse_message(std::string_view line, std::string_view source) {
  Json message = parse_json(line, source);
  require_in_range(message, "", source);
  return message;
}

}  // namespace userbench
