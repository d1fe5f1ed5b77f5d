#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.hpp"
#include "os/files/files.hpp"
#include "os/process/confinement.hpp"
#include "os/process/signals.hpp"

namespace userbench {

using Variables = std::map<std::string, std::string>;

/// This process's environment.
Variables environment_variables();

/// Joins two values of a variable such as PATH. Either may be empty.
std::string join_by_colon(const std::string& first, const std::string& second);

/// Returns this process's environment with these on top, each as NAME=VALUE.
std::vector<std::string> assignments_over_ours(Variables variables);

/// Returns the list that exec takes.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Pipe make_pipe();

/// An unnamed file in memory, positioned at the start of `content`.
Descriptor make_memory_file(std::string_view content);

struct Command {
  /// The first argument is the program, which is looked up on PATH unless it has a slash.
  std::vector<std::string> arguments;
  /// The program gets these on top of this process's environment.
  Variables variables;
  /// Maps a descriptor number in the program to the descriptor of ours that it copies.
  std::map<int, int> descriptors;
  /// The program runs in this folder, or in ours if it is empty.
  fs::path folder;
  Confinement confinement;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;
};

/// A process that cannot outlive this object, nor the thread that made it. It leads its own
/// process group, so that Ctrl-C reaches only us and its children end with it.
class ChildProcess : NonCopyable {
 public:
  /// Throws an InputError when the program cannot be started. Its stdin is empty.
  explicit ChildProcess(const Command& command);
  /// Takes on a process that another one makes. `make` must return its id, once it leads a process
  /// group and its parent has exited.
  explicit ChildProcess(const std::function<int()>& make);
  ~ChildProcess() { kill(); }

  [[nodiscard]] int pid() const { return pid_; }

  /// Waits for the process to end by itself, and kills it if it has not by the deadline.
  ExitStatus finish(Clock::time_point deadline);
  /// Waits for the process to end, with no deadline and whatever signal arrives.
  ExitStatus wait();
  ExitStatus kill();

  /// Stops the process's whole group, and returns once the process has stopped or ended.
  void pause();
  void resume();
  /// Whether the process was continued after a stop, since the last call.
  [[nodiscard]] bool was_continued() const;

 private:
  int pid_ = -1;
  std::optional<ExitStatus> status_;
};

/// Replaces this process with `command`, or throws an InputError.
[[noreturn]] void replace_process(const Command& command);

struct ProgramOutput {
  bool succeeded = false;
  /// The program's stdout and stderr, both trimmed.
  std::string out;
  std::string errors;
};

/// Runs a program to its end, with `input` on its stdin. Throws an InputError if it cannot start.
ProgramOutput run_program(const std::vector<std::string>& arguments, std::string_view input = {},
                          const Variables& variables = {});

/// The trimmed stdout of a program that succeeded.
std::optional<std::string> capture_output(const std::vector<std::string>& arguments);

/// Runs `work` in a copy of this process that has only the descriptors `kept`, and returns its id.
/// A session and a name of its own keep Ctrl-C, and a kill by group or by name, from it.
int fork_helper(const char* name, const std::vector<int>& kept, const std::function<void()>& work);

/// Has the kernel kill this process when its parent ends, even by SIGKILL.
void die_with_parent();

/// The kernel's id for the calling thread.
int this_thread_id();

}  // namespace userbench
