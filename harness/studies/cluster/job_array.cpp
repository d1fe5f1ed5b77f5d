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

JobArray::JobArray(std::vector<std::string> sbatch_flags, const std::string& script) {
  sbatch_flags.insert(sbatch_flags.begin(), {"sbatch", "--parsable"});
  ProgramOutput sbatch;
  try {
    sbatch = run_program(sbatch_flags, script);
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

std::vector<std::string> JobArray::on_its_cluster(std::vector<std::string> command) const {
  if (!cluster_.empty()) command.push_back("--clusters=" + cluster_);
  return command;
}

std::optional<std::map<std::string, JobArray::Task>> JobArray::tasks() const {
  const ProgramOutput squeue = run_program(on_its_cluster(
      {"squeue", "--noheader", "--array", "--states=all", "--format=%K|%T|%r", "--jobs=" + id_}));
  std::map<std::string, Task> tasks;
  if (!squeue.succeeded) {
    const bool is_forgotten = squeue.errors.find("Invalid job id") != std::string::npos;
    return is_forgotten ? std::optional(tasks) : std::nullopt;
  }
  for (const std::string& line : split(squeue.out, '\n')) {
    const std::vector<std::string> cells = split(line, '|');
    if (cells.size() >= 2) tasks[cells[0]] = {cells[1], cells.size() > 2 ? cells[2] : ""};
  }
  return tasks;
}

void JobArray::cancel() const {
  const ProgramOutput scancel = run_program(on_its_cluster({"scancel", id_}));
  if (!scancel.succeeded)
    print_warning("job {0} may still run; try 'scancel {0}': {1}", id_, scancel.errors);
}

}  // namespace userbench
