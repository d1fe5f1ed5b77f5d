#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace userbench {

/// The value on the first line of `text` that reads "key: value" or "key value", as the kernel's
/// files do.
std::optional<std::string> find_entry(std::string_view text, std::string_view key);

}  // namespace userbench
