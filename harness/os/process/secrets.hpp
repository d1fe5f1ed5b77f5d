#pragma once

#include <string>
#include <string_view>

#include "os/process/process.hpp"

namespace userbench {

/// Whether a variable's name has a word such as TOKEN or PASSWORD.
bool names_a_secret(std::string_view name);

/// Writes the home folder as "~", for what may be published.
std::string with_tilde(std::string text);
/// Does the reverse for the value of a flag, where "~" starts a path.
std::string without_tilde(std::string text);

/// This is stricter than names_a_secret(), as what --tokenizer or --keypoints takes is no secret.
bool is_flag_for_secret(std::string_view name);

/// A word that has lost a secret ends in this.
inline constexpr const char* kWithheldEnd = "...";

/// Returns a command line without the secrets of our environment, and without the long value of a
/// flag or variable that names a secret.
std::string line_without_secrets(const std::string& line);

/// Secret values from our environment and the variables `given` to a worker. They are never saved.
class Secrets {
 public:
  explicit Secrets(const Variables& given = {});

  /// Returns `text` with "$NAME" in place of each secret.
  [[nodiscard]] std::string hide(std::string text) const;

  /// Like hide(), for text that comes in pieces. A possible start of a secret stays in `pending`.
  std::string take_hidden(std::string& pending) const;

 private:
  [[nodiscard]] std::size_t begun_at_end(std::string_view text) const;
  std::string take_hidden(std::string& pending, std::size_t until) const;

  /// The secrets' names and values, longest value first, because one may contain another.
  std::vector<std::pair<std::string, std::string>> variables_;
};

}  // namespace userbench
