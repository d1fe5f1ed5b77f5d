#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/process/process.hpp"

namespace userbench {

/// A Slurm job array, seen through sbatch, squeue and scancel.
class JobArray {
 public:
  struct Task {
    /// Slurm's name for the task's state, such as "RUNNING".
    std::string state;
    /// Why the task is waiting, if it is.
    std::string reason;

    [[nodiscard]] bool has_ended() const;
  };

  /// Submits the array. If sbatch refuses, throws an InputError with its message.
  JobArray(std::vector<std::string> sbatch_flags, const std::string& script,
           const Variables& variables);

  [[nodiscard]] const std::string& id() const { return id_; }

  /// The tasks by index, except those that Slurm has forgotten. Returns nothing if squeue fails
  /// or lists nothing, since neither means that the job has ended.
  [[nodiscard]] std::optional<std::map<std::string, Task>> tasks() const;

  void cancel() const;

 private:
  [[nodiscard]] std::vector<std::string> aimed_at_it(std::vector<std::string> command) const;

  std::string id_;
  std::string cluster_;
};

}  // namespace userbench
