#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace userbench {

inline constexpr int kExitOk = 0;
inline constexpr int kExitRegressed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitCaseFailed = 3;
inline constexpr int kExitSignalBase = 128;

/// An error whose message can be given as a format and its arguments.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
  Failure(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// Something the user can fix. The message names the cause and the fix, one problem a line.
class InputError : public Failure {
 public:
  using Failure::Failure;
};

/// Gathers input errors, so that one attempt reports them all.
class Problems {
 public:
  void add(const std::string& message);
  template <class... Arguments>
    requires(sizeof...(Arguments) > 0)
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// Runs `check`, keeping an InputError that it throws.
  template <class Check>
  void attempt(const Check& check) {
    try {
      check();
    } catch (const InputError& error) {
      add(error.what());
    }
  }

  void throw_if_any() const;

 private:
  std::vector<std::string> lines_;
};

/// Prints `error` on stderr and returns the exit status for that kind of error.
int report_error(const std::exception& error);

/// Makes running out of memory an error with a message, even where no exception can be caught.
/// Freeing a large JSON document takes memory itself, and its destructor may not throw.
void report_exhaustion_anywhere();

}  // namespace userbench
