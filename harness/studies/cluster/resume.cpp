#include "studies/cluster/resume.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "os/console.hpp"
#include "os/files/locks.hpp"
#include "os/input/flags.hpp"
#include "os/machine/machine.hpp"
#include "os/process/secrets.hpp"
#include "results/documents.hpp"
#include "results/tree/run_store.hpp"
#include "run/run_record.hpp"
#include "run/trust.hpp"
#include "studies/cluster/slurm_run.hpp"

namespace userbench {
namespace {

constexpr std::string_view kVariableFlag = "--env=";
constexpr std::string_view kCommandFlag = "--command=";

/// Returns the name in "--env=NAME=VALUE".
std::string variable_in(const std::string& flag) {
  const std::string assignment = flag.substr(kVariableFlag.size());
  return assignment.substr(0, assignment.find('='));
}

/// Returns the newest of the summaries beside a folder that name it as theirs.
SavedRun run_of_folder(const Value& name) {
  const fs::path folder = fs::canonical(name.text);
  std::vector<fs::path> summaries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.parent_path()))
    if (entry.path().filename().string().starts_with("metrics-")) summaries.push_back(entry.path());
  std::ranges::sort(summaries, std::greater{});
  Problems unreadable;
  for (const fs::path& file : summaries) {
    std::vector<SavedRun> runs;
    unreadable.attempt([&] { runs = read_runs(fs::proximate(file)); });
    if (!runs.empty() && runs.front().result.folder == folder.filename()) return runs.front();
  }
  name.fail("{} is not a run's folder; name its summary, or 'latest'", name.text);
}

SavedRun find_run(const Options& flags) {
  const Value& name = *flags.find("resume");
  if (fs::is_directory(name.text)) return run_of_folder(name);
  // Only the whole file is the whole run, where a tree holds copies of it.
  const fs::path file =
      read_runs_named(name.text, flags.text("results").value_or(kDefaultResultsRoot)).front().file;
  return read_runs(file).front();
}

/// A run may go on elsewhere, and each machine has its own threads and launcher. What loading
/// added is not in the plan.
bool has_settings(const CaseResult& saved, const CaseSpec& spec) {
  Fields planned = saved.settings.saved();
  for (const std::string& key : saved.found_at_load) planned.erase(key);
  Settings earlier = Settings::from_saved(std::move(planned));
  earlier.threads = spec.settings.threads;
  if (has_item(spec.layout.flags, "--launcher", &Flag::name)) {
    earlier.instances = spec.settings.instances;
    earlier.cores = spec.settings.cores;
  }
  return earlier == spec.settings;
}

/// A case whose trace could not be written has failed, but for a reason that may have passed.
bool needs_running(const CaseResult& entry) {
  return !is_finished(entry) || (entry.profile && !entry.profile->trace_error.empty());
}

}  // namespace

bool may_hold_secret(const std::string& flag) {
  return flag.starts_with(kCommandFlag) ||
         (flag.starts_with(kVariableFlag) && !is_saved_variable(variable_in(flag)));
}

std::vector<std::string> measuring_flags(const OptionSpecs& specs, const Options& flags) {
  return flag_words(specs_without(specs, kForOutput), flags);
}

std::vector<std::string> flags_to_record(const OptionSpecs& specs, const Options& flags) {
  std::vector<std::string> words = measuring_flags(specs, flags);
  for (std::string& word : words) {
    if (word.starts_with(kCommandFlag)) {
      word = std::string(kCommandFlag) + line_without_secrets(word.substr(kCommandFlag.size()));
    } else if (may_hold_secret(word)) {
      word = fmt::format("{}{}={}", kVariableFlag, variable_in(word), kWithheldEnd);
    }
  }
  return words;
}

Resumption::Resumption(Options flags) : given_(std::move(flags)), run_(find_run(given_)) {
  const Value& name = *given_.find("resume");
  if (!run_.result.flags || run_.case_folder("").empty()) {
    name.fail("{} does not record how it was planned; run its cases anew with --filter",
              run_.file.string());
  }
  create_folders(run_.case_folder(""));
  claim_ = claim_folder_alone(run_.case_folder(""));
  if (!claim_) name.fail("{} is still running; let it end, or stop it", run_.file.string());
  run_ = read_runs(run_.file).front();  // another command may have finished it meanwhile
}

Options Resumption::options(const OptionSpecs& specs) const {
  const Options recorded = parse_flags(specs, *run_.result.flags, {.origin = run_.file}).options;
  // A summary may come from anywhere, so it must neither choose a destination nor talk to sbatch.
  for (const OptionSpec& spec : specs_with(specs, kForOutput)) {
    if (const Value* value = recorded.find(spec.key))
      value->fail("no run records this flag; remove it from \"flags\"");
  }
  Options options =
      with_withheld_parts(recorded, given_, run_.result.environment).overridden_by(given_);
  require_trusted_programs(options, given_, run_ids_of(run_.result));
  return options;
}

void Resumption::require_same_work(const Plan& plan) {
  const CaseIndex entries(run_.result);
  Problems problems;
  const auto refuse = [&](const std::string& id, std::string_view why) {
    problems.add("--resume: {} {}; restore the flags and files of {}, or start a new run", id, why,
                 run_.file.string());
  };
  for (const CaseSpec& spec : plan.cases) {
    const CaseResult* saved = entries.find(spec.id());
    if (saved == nullptr) {
      refuse(spec.id(), "is not part of the run");
    } else if (saved->settings != Settings{} &&
               (saved->workload != spec.workload(content_hashes(saved->sources)) ||
                !has_settings(*saved, spec))) {
      refuse(spec.id(), "has another model or other settings now");
    }
  }
  problems.throw_if_any();
}

void Resumption::narrow(Plan& plan, bool is_dry_run) {
  require_same_work(plan);
  Result& result = run_.result;
  if (!is_dry_run && adopt_abandoned_tasks(result, run_.case_folder("")))
    write_file(run_.file, summary_document(result));
  const CaseIndex entries(result);
  std::erase_if(plan.cases,
                [&](const CaseSpec& spec) { return !needs_running(*entries.find(spec.id())); });
  plan.resumes = run_.file;
  print_note("Resuming {}: {} of its {} cases to run", run_.file.string(), plan.cases.size(),
             result.cases.size());
  const Fields now = describe_new_run(plan.labels);
  for (const char* key : {"commit", "machine"}) {
    const auto was = field<std::string>(result.environment, key);
    const auto is = field<std::string>(now, key);
    if (was && is && was != is && !plan.cases.empty())
      print_warning("the run began with {} {}, and goes on with {}", key, *was, *is);
  }
}

}  // namespace userbench
