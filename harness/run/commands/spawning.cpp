#include "run/commands/spawning.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>

#include "base/errors.hpp"

namespace userbench {

Spawner::Spawner(std::vector<std::string> words, Variables variables)
    : words_(std::move(words)),
      variables_(assignments_over_ours(std::move(variables))),
      argv_(null_terminated(words_)),
      envp_(null_terminated(variables_)) {}

int Spawner::start() const {
  pid_t pid = 0;
  errno = posix_spawnp(&pid, argv_.front(), nullptr, nullptr, argv_.data(), envp_.data());
  if (errno == 0) return pid;
  throw Failure("cannot start '{}': {}{}", words_.front(), errno_text(),
                words_.front().find_first_of(" =|;") == std::string::npos
                    ? ""
                    : "; no shell reads the command, so write sh -c '...' for one, or use --env");
}

Ending wait_for_success(int pid) {
  int status = 0;
  rusage counted{};
  while (wait4(pid, &status, 0, &counted) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) throw CommandFailed(kExitSignalBase + WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) throw CommandFailed(WEXITSTATUS(status));
  return {usage_of(counted), std::int64_t{counted.ru_maxrss} * 1024};
}

}  // namespace userbench
