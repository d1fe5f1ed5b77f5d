#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"

// The worker of a command is userbench itself. It starts the command, and passes requests on to the
// hook in a script that takes steps. Any other command it runs once for each step.
namespace userbench {

inline constexpr const char* kRelayFlag = "--relay";
inline constexpr const char* kAutoStep = "auto";
inline constexpr const char* kProcessStep = "process";

struct RelayOrder {
  std::vector<std::string> words;
  /// A value of --step.
  std::string step;
  std::optional<std::int64_t> threads;
  /// Whether each of a script's turns starts on the same CPU.
  bool places_threads = false;
  /// The settings that the hook applies to the script's models, optimizers and loaders.
  Fields fixes;

  JSON_MEMBERS(words, step, threads, places_threads, fixes)
};

/// Whether the command's own program is Python, or a launcher of it.
bool starts_python(const std::vector<std::string>& words);

/// Serves the supervisor with the order in that JSON text. If the command fails, this returns its
/// exit status.
int relay_command(const std::string& order);

}  // namespace userbench
