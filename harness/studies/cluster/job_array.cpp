#include "studies/cluster/job_array.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/process/process.hpp"

namespace userbench {

bool JobArray::Task::has_ended() const {
  constexpr std::array kFinal{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                              "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  return has_item(kFinal, state);
}

JobArray::JobArray(std::vector<std::string> sbatch_flags, const std::string& script,
                   const Variables& variables) {
  sbatch_flags.insert(sbatch_flags.begin(), {"sbatch", "--parsable"});
  ProgramOutput sbatch;
  try {
    sbatch = run_program(sbatch_flags, script, variables);
  } catch (const InputError& error) {
    throw InputError(
        "--slurm: {}; run this where Slurm's commands are, or split the work with --shard",
        error.what());
  }
  // sbatch prints "123" or "123;cluster", after whatever a site's own plugins print.
  const std::vector<std::string> answer = split(sbatch.out.substr(sbatch.out.rfind('\n') + 1), ';');
  if (!sbatch.succeeded || answer.empty() || !parse_integer(answer.front()))
    throw InputError("--slurm: sbatch submitted nothing\n{}\n{}", sbatch.errors, sbatch.out);
  for (const std::string& line : split(sbatch.errors, '\n')) print_note(line);
  id_ = answer.front();
  if (answer.size() > 1) cluster_ = answer[1];
}

std::vector<std::string> JobArray::aimed_at_it(std::vector<std::string> command) const {
  if (!cluster_.empty()) command.push_back("--clusters=" + cluster_);
  // A default such as SQUEUE_PARTITION would hide the job from both programs.
  std::vector<std::string> words{"env"};
  for (const auto& [name, value] : environment_variables())
    if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_"))
      words.push_back("--unset=" + name);
  return words += command;
}

std::optional<std::map<std::string, JobArray::Task>> JobArray::tasks() const {
  const ProgramOutput squeue =
      run_program(aimed_at_it({"squeue", "--noheader", "--all", "--array", "--states=all",
                               "--format=%K|%T|%r", "--jobs=" + id_}));
  std::map<std::string, Task> tasks;
  if (!squeue.succeeded) {
    const bool is_forgotten = squeue.errors.find("Invalid job id") != std::string::npos;
    return is_forgotten ? std::optional(tasks) : std::nullopt;
  }
  for (const std::string& line : split(squeue.out, '\n')) {
    const std::vector<std::string> cells = split(line, '|');
    if (cells.size() >= 2) tasks[cells[0]] = {cells[1], cells.size() > 2 ? cells[2] : ""};
  }
  return tasks.empty() ? std::nullopt : std::optional(tasks);
}

void JobArray::cancel() const {
  const ProgramOutput scancel = run_program(aimed_at_it({"scancel", id_}));
  if (!scancel.succeeded)
    print_warning("job {0} may still run; try 'scancel {0}': {1}", id_, scancel.errors);
}

}  // namespace userbench
