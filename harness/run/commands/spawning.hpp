#pragma once

#include "os/process/process.hpp"
#include "os/process/usage.hpp"

namespace userbench {

/// The command ended with this status, as a shell gives it.
struct CommandFailed : std::exception {
  explicit CommandFailed(int own) : status(own) {}

  int status;
};

/// Starts a command with as little work as possible. Unlike a ChildProcess it stays in our process
/// group, so the supervisor pauses and ends it together with us.
class Spawner : NonCopyable {
 public:
  /// The command gets the variables on top of ours.
  Spawner(std::vector<std::string> words, Variables variables);

  /// Returns the process's id, or throws an error that names the cause.
  [[nodiscard]] int start() const;

 private:
  std::vector<std::string> words_;
  std::vector<std::string> variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

struct Ending {
  Usage usage;
  std::int64_t peak_rss_bytes = 0;
};

/// Waits for a process that a Spawner started. Throws CommandFailed unless it succeeds.
Ending wait_for_success(int pid);

}  // namespace userbench
