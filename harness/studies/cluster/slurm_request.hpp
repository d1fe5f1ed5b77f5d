#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/input/options.hpp"
#include "run/plan.hpp"

namespace userbench {

/// What --slurm asks for, and the job that it makes of a plan.
struct SlurmRequest {
  /// The user's own flags for sbatch, without --array.
  std::vector<std::string> sbatch_flags;
  /// How many indexes --array had, and its "%N" limit on tasks at once.
  std::optional<int> shards;
  std::string throttle;
  /// The flags for each task's `userbench run`.
  std::vector<std::string> run_flags;

  [[nodiscard]] int shard_count(const Plan& plan) const;

  /// A task for each shard that has a case. Its log is "<job>-<shard>.log" in `folder`.
  [[nodiscard]] std::vector<std::string> flags_for(const Plan& plan, const fs::path& folder) const;

  /// Each task's summary is "<job>-<shard>/summary.json" in `folder`.
  [[nodiscard]] std::string script_for(const Plan& plan, const fs::path& folder) const;
  /// The variables that the script needs, which hold the flags that it must not show.
  [[nodiscard]] Variables secrets() const;
};

/// Empty without --slurm.
std::optional<SlurmRequest> read_slurm_request(const OptionSpecs& specs, const Options& flags);

}  // namespace userbench
