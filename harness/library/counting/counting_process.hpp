#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "os/files/folders.hpp"
#include "os/process/process.hpp"
#include "userbench/callgrind.hpp"

namespace userbench {

struct CountRequest {
  /// Text that only the program understands.
  std::string task;
  /// The number of runs in each loop.
  std::int64_t number = 1;
  int repeats = 1;
  int threads = 1;
};

struct Counted {
  int pid = 0;
  /// The environment as the program saw it under Valgrind.
  Fields environment;
  /// The counts of each repeat. They include Callgrind's file, but no TaskSpec.
  std::vector<CallgrindStats> repeats;
};

/// Runs a program that calls serve_counts() under Callgrind. The program ends with this object.
class CountingProcess {
 public:
  /// A task sees only `variables` and those that tune LibTorch. Throws an InputError without
  /// Valgrind.
  CountingProcess(const std::vector<std::string>& arguments, const Variables& variables);

  /// A folder for files that the program must read; see counting::shared_file().
  [[nodiscard]] const fs::path& folder() const { return folder_.path(); }

  /// Returns the time to wait until, or throws to give up. It is called again when a wait ends.
  using Patience = std::function<Clock::time_point()>;

  /// Throws with the reason when the task fails, crashes, or has an instruction that Valgrind
  /// cannot run.
  Counted count(const CountRequest& request, const Patience& patience = {});

  /// Returns false once a request has gone unanswered.
  [[nodiscard]] bool is_ready() const { return is_ready_; }
  /// What the program and Valgrind printed since the last call.
  std::string take_output();

 private:
  [[nodiscard]] Command command_for(const std::vector<std::string>& arguments,
                                    const Variables& variables) const;
  [[nodiscard]] bool await_reply(const Patience& patience) const;
  [[noreturn]] void throw_cause_of_death(ExitStatus status) const;
  [[nodiscard]] std::string output() const;

  ScratchFolder folder_;
  Descriptor folder_descriptor_;
  Descriptor output_;
  Pipe requests_ = make_pipe();
  Pipe replies_ = make_pipe();
  ChildProcess process_;
  std::vector<std::string> variable_names_;
  bool is_ready_ = true;
};

/// Throws an InputError that says what to install, unless instructions can be counted.
void require_valgrind();

}  // namespace userbench
