#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace userbench {

/// A Slurm job array, seen through sbatch, squeue and scancel.
class JobArray {
 public:
  struct Task {
    /// Slurm's word, such as "RUNNING".
    std::string state;
    /// Why it waits, if it does.
    std::string reason;

    [[nodiscard]] bool has_ended() const;
  };

  /// Submits it. Throws an InputError with what sbatch said, if that refuses.
  JobArray(std::vector<std::string> sbatch_flags, const std::string& script);

  [[nodiscard]] const std::string& id() const { return id_; }

  /// By index, without those that Slurm has forgotten. Empty when it does not answer.
  [[nodiscard]] std::optional<std::map<std::string, Task>> tasks() const;

  void cancel() const;

 private:
  [[nodiscard]] std::vector<std::string> on_its_cluster(std::vector<std::string> command) const;

  std::string id_;
  std::string cluster_;
};

}  // namespace userbench
