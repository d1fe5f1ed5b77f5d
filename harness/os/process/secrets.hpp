#pragma once

#include <string>
#include <string_view>

#include "os/process/process.hpp"

namespace userbench {

/// Whether a variable's name has a word such as TOKEN or PASSWORD.
bool names_a_secret(std::string_view name);

/// The values that must not be saved, of our environment and of the variables `given` to a worker.
class Secrets {
 public:
  explicit Secrets(const Variables& given = {});

  /// `text` with "$NAME" in place of each.
  [[nodiscard]] std::string hide(std::string text) const;

  /// The same for text that comes in pieces. It leaves in `pending` what may be the start of one.
  std::string take_hidden(std::string& pending) const;

 private:
  [[nodiscard]] std::size_t begun_at_end(std::string_view text) const;
  std::string take_hidden(std::string& pending, std::size_t until) const;

  /// Names and values, the longest value first, as one may hold another.
  std::vector<std::pair<std::string, std::string>> variables_;
};

}  // namespace userbench
