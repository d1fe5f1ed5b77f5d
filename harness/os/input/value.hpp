#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// A piece of input, from a flag or a file, that knows where it came from. Each conversion throws
/// an InputError that names that place.
struct Value {
  std::string text;
  /// Where it came from, such as "--niter" or "suite.yaml:3: niter".
  std::string origin;
  /// What a relative path in it is relative to; empty for the current folder.
  fs::path folder;

  [[noreturn]] void fail(const std::string& problem) const;
  template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    fail(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  [[nodiscard]] int as_integer(int lowest, int highest = std::numeric_limits<int>::max()) const;
  [[nodiscard]] double as_number() const;
  [[nodiscard]] double as_seconds() const;
  /// Reads "2%" or "0.02".
  [[nodiscard]] double as_fraction() const;
  [[nodiscard]] bool as_switch() const;
  [[nodiscard]] fs::path as_path() const;

  /// Returns the absolute path, after checking that it is a file.
  [[nodiscard]] fs::path as_existing_file() const;

  /// Returns the word of `valid` that it spells in any letter case. `noun` says what the words are.
  [[nodiscard]] std::string as_choice(const std::string& noun,
                                      const std::vector<std::string>& valid) const;

  /// Splits the text at commas.
  [[nodiscard]] std::vector<Value> as_list() const;

  /// Splits "key=value".
  [[nodiscard]] std::pair<std::string, std::string> as_assignment() const;
};

/// While this lives, every path that a Value names goes through `locate`. So flags and files can be
/// read as if another copy of the user's folder stood in its place.
class PathRedirect : NonCopyable {
 public:
  using Locate = std::function<fs::path(const fs::path& folder, const fs::path& path)>;
  explicit PathRedirect(Locate locate);
  ~PathRedirect();
};

}  // namespace userbench
