#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// A piece of input, from a flag or a file, that knows where it came from. Each conversion throws
/// an InputError that names that place.
struct Value {
  std::string text;
  /// Such as "--niter" or "suite.yaml:3: niter".
  std::string origin;
  /// What a relative path in it is relative to; empty for the current folder.
  fs::path folder;

  [[noreturn]] void fail(const std::string& problem) const;

  [[nodiscard]] int as_integer(int lowest, int highest = std::numeric_limits<int>::max()) const;
  [[nodiscard]] double as_number() const;
  [[nodiscard]] double as_seconds() const;
  [[nodiscard]] bool as_switch() const;
  [[nodiscard]] fs::path as_path() const { return folder / text; }

  /// The same made absolute, after checking that it is a file.
  [[nodiscard]] fs::path as_existing_file() const;

  /// The one of `valid` that it is, in any letter case. `noun` says what they are.
  [[nodiscard]] std::string as_choice(const std::string& noun,
                                      const std::vector<std::string>& valid) const;

  /// Its comma-separated parts.
  [[nodiscard]] std::vector<Value> as_list() const;

  /// The two sides of "key=value".
  [[nodiscard]] std::pair<std::string, std::string> as_assignment() const;
};

}  // namespace userbench
