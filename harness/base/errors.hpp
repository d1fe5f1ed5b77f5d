#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace userbench {

inline constexpr int kExitOk = 0;
inline constexpr int kExitRegressed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitCaseFailed = 3;
inline constexpr int kExitSignalBase = 128;

/// Something the user can fix. The message names the cause and the fix, one problem a line.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Gathers input errors, so that one attempt reports them all.
class Problems {
 public:
  void add(const std::string& message);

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

}  // namespace userbench
