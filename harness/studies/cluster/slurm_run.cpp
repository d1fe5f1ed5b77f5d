#include "studies/cluster/slurm_run.hpp"

#include <thread>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "results/documents.hpp"
#include "run/run_record.hpp"
#include "studies/cluster/job_array.hpp"
#include "studies/cluster/merge.hpp"
#include "studies/cluster/shards.hpp"

namespace userbench {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kLost = "lost with Slurm task";
/// A controller may be down for a while, and its jobs go on meanwhile.
constexpr int kLongestSilenceS = 3600;

fs::path tasks_folder(const fs::path& run_folder) { return run_folder / "slurm"; }

/// Takes the cases that have finished since the last call, and returns them.
std::vector<const CaseResult*> adopt_finished(Result& whole, const fs::path& run_folder) {
  std::vector<const CaseResult*> adopted;
  const CaseIndex entries(whole);
  std::error_code absent;
  for (const fs::directory_entry& task : fs::directory_iterator(tasks_folder(run_folder), absent)) {
    const fs::path file = task.path() / "summary.json";
    if (!fs::exists(file, absent)) continue;
    SavedRun part = read_runs(file).front();
    std::erase_if(part.result.cases, [&](const CaseResult& entry) {
      const CaseResult* known = entries.find(entry.id);
      return !is_finished(entry) || known == nullptr || is_finished(*known);
    });
    adopt_case_files(run_folder, part);
    for (const CaseResult& entry : part.result.cases)
      adopted.push_back(&(*entries.find(entry.id) = adopted_case(part.result, entry)));
    if (!part.result.cases.empty() && !has_item(whole.merged_from, part.result.run_id))
      whole.merged_from.push_back(part.result.run_id);
  }
  if (!adopted.empty()) describe_by_cases(whole);
  return adopted;
}

std::string describe_tasks(const std::map<std::string, JobArray::Task>& tasks) {
  std::map<std::string, int> counts;
  for (const auto& [index, task] : tasks) {
    const bool waits = task.state == "PENDING" && task.reason != "None";
    if (!task.has_ended())
      ++counts[lowercase(task.state) + (waits ? " (" + task.reason + ")" : "")];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return join(parts, ", ");
}

class SlurmRun {
 public:
  SlurmRun(const Plan& plan, const SlurmRequest& request)
      : plan_(plan), request_(request), record_(plan) {}

  int execute() {
    if (plan_.cases.empty()) return conclude_run(record_.result(), record_.store());
    const JobArray job = submit();
    print_note("Submitted Slurm job {} for {}; its logs are in {}", job.id(),
               format_count(plan_.cases.size(), "case"), folder().string());
    watch(job);
    if (stop_signal()) {
      print_note("Cancelling Slurm job " + job.id());
      job.cancel();
    }
    // What a task wrote last may take a moment to show on a shared file system.
    for (int tries = 0; gather() < plan_.cases.size() && tries < 4; ++tries)
      std::this_thread::sleep_for(500ms);
    if (!stop_signal()) record_losses(job);
    record_.save();
    const int status = conclude_run(record_.result(), record_.store());
    if (status == kExitOk) remove_task_copies();
    return status;
  }

 private:
  [[nodiscard]] fs::path folder() const { return tasks_folder(record_.store().run_folder()); }

  JobArray submit() {
    // With -o, the folder may hold the tasks of an earlier run.
    if (plan_.resumes.empty()) std::ignore = CaseFiles(folder());
    create_folders(folder());
    try {
      return {request_.flags_for(plan_, folder()), request_.script_for(plan_, folder()),
              request_.secrets()};
    } catch (const InputError&) {
      // A mistyped flag must not leave a run that looks as if it had been killed.
      std::error_code not_empty;
      for (const fs::path& path :
           {folder(), record_.store().run_folder(), record_.store().summary_path()}) {
        if (plan_.resumes.empty()) fs::remove(path, not_empty);
      }
      throw;
    }
  }

  void watch(const JobArray& job) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_answer = start;
    std::string last_status;
    while (!stop_signal()) {
      const auto tasks = job.tasks();
      const bool has_all = gather() == plan_.cases.size();
      if (tasks)
        for (const auto& [index, task] : *tasks) states_[index] = task.state;
      const std::string status = tasks ? describe_tasks(*tasks) : "squeue does not answer";
      if (tasks ? status.empty() : has_all) return;
      if (tasks) last_answer = Clock::now();
      if (seconds_since(last_answer) > kLongestSilenceS) {
        print_warning("squeue has not listed job {} for {} s, so it is cancelled", job.id(),
                      kLongestSilenceS);
        job.cancel();
        return;
      }
      const std::string line = fmt::format("Slurm job {}: {}", job.id(), status);
      print_status(line);
      if (!interactive_width() && std::exchange(last_status, status) != status) print_note(line);

      // A controller serves everyone, so a long job is asked about less often.
      const double pause_s = std::clamp(seconds_since(start) / 20, 0.5, 15.0);
      for (const auto wake = Clock::now() + to_duration(pause_s);
           Clock::now() < wake && !stop_signal();)
        std::this_thread::sleep_for(50ms);
    }
  }

  /// Returns how many of the plan's cases have finished.
  std::size_t gather() {
    const std::size_t before = finished_;
    try {
      for (const CaseResult* entry :
           adopt_finished(record_.result(), record_.store().run_folder())) {
        print_note("[{}/{}] {}: {}", ++finished_, plan_.cases.size(), entry->id,
                   to_string(entry->status));
      }
    } catch (const std::exception& error) {
      print_warning(error.what());  // the job goes on, so we must too
    }
    if (finished_ > before) record_.save();
    return finished_;
  }

  void record_losses(const JobArray& job) {
    const CaseIndex entries(record_.result());
    for (const CaseSpec& spec : plan_.cases) {
      CaseResult& entry = *entries.find(spec.id());
      if (is_finished(entry)) continue;
      const std::string index = fmt::to_string(shard_of(spec, request_.shard_count(plan_)));
      const bool is_known = JobArray::Task{states_[index]}.has_ended();
      entry.status = Status::kFailed;
      entry.error = fmt::format(
          "{0} {1}_{2}{3}; see {4}/{1}-{2}.log. --resume runs it again", kLost, job.id(), index,
          is_known ? ", which ended as " + states_[index] : "", folder().string());
    }
  }

  /// Removes the tasks' results, which the run now has. Their logs stay.
  void remove_task_copies() const {
    std::error_code in_use;
    for (const fs::directory_entry& task : fs::directory_iterator(folder(), in_use))
      if (task.is_directory()) fs::remove_all(task.path(), in_use);
  }

  const Plan& plan_;
  const SlurmRequest& request_;
  RunRecord record_;
  std::size_t finished_ = 0;
  /// The state of each task when it was last seen.
  std::map<std::string, std::string> states_;
};

}  // namespace

int run_on_slurm(const Plan& plan, const SlurmRequest& request) {
  catch_stop_signals();
  return SlurmRun(plan, request).execute();
}

bool is_finished(const CaseResult& entry) {
  return entry.status != Status::kPending && entry.status != Status::kInterrupted &&
         !entry.error.starts_with(kLost);
}

bool adopt_abandoned_tasks(Result& result, const fs::path& run_folder) {
  return !adopt_finished(result, run_folder).empty();
}

}  // namespace userbench
