#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/machine/machine.hpp"

namespace userbench {

/// One flag of a command that reproduces a case.
struct Flag {
  /// The name has its hyphens, as in "--batch-size".
  std::string name;
  std::optional<std::string> value;
  /// The value follows an equals sign, as it must when it may start with a hyphen.
  bool is_joined = false;

  bool operator==(const Flag&) const = default;

  JSON_MEMBERS(name, value, is_joined)
};

using FlagList = std::vector<Flag>;

/// Writes flags as a shell needs them. The value of a variable that may be a secret is left for the
/// shell to fill in.
inline std::string shell_text(const FlagList& flags) {
  std::vector<std::string> words;
  for (const auto& [name, value, is_joined] : flags) {
    if (!value) {
      words.push_back(name);
    } else if (const std::string variable = value->substr(0, value->find('='));
               name == "--env" && !is_saved_variable(variable)) {
      words.push_back(fmt::format(R"sh(--env {0}="$(printenv {0})")sh", shell_quote(variable)));
    } else {
      words.push_back(name + (is_joined ? '=' : ' ') + shell_quote(*value));
    }
  }
  return join(words, " ");
}

}  // namespace userbench
