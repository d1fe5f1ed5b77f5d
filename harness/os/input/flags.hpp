#pragma once

#include <string>
#include <vector>

#include "os/input/options.hpp"

namespace userbench {

/// If a command has an option of this key, the words after "--" are its value, quoted as for a
/// shell.
inline constexpr const char* kCommandKey = "command";

struct Flags {
  Options options;
  /// The words that are not flags.
  std::vector<std::string> operands;
  bool wants_help = false;
};

/// `source` is the place in a file that the words came from, if they did. An unknown flag is an
/// InputError that names the nearest known one.
Flags parse_flags(const OptionSpecs& specs, const std::vector<std::string>& words,
                  const Value& source = {});

/// Parses flags written as one string, which may hold no operands.
Options parse_flag_line(const OptionSpecs& specs, const Value& line);

/// Writes the options that `specs` has as words that parse_flags() reads back.
std::vector<std::string> flag_words(const OptionSpecs& specs, const Options& options);

std::string render_help(const std::string& usage, const std::string& description,
                        const OptionSpecs& specs);

}  // namespace userbench
