#include "run/steps/step_driver.hpp"

#include "os/machine/saved_peaks.hpp"
#include "run/exports/staging.hpp"
#include "run/options/device_options.hpp"
#include "run/steps/outputs.hpp"
#include "run/steps/step_loop.hpp"
#include "run/steps/stopping.hpp"
#include "run/steps/warnings.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/grouping.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

bool is_on_gpu(const Loaded& loaded) { return Settings::from_saved(loaded.settings).is_on_gpu(); }

StepPlan step_plan(const CaseSpec& spec, const Loaded& loaded, std::size_t instance,
                   bool is_profiled) {
  StepPlan steps{spec.pacing, spec.profiling, steps_wanted_for(spec.metrics)};
  if (loaded.steps_vary) {
    steps.wanted_steps = std::max({steps.wanted_steps, kStepsToSeeRecurringWork,
                                   static_cast<std::size_t>(loaded.epoch_steps.value_or(0))});
  }
  steps.pacing.budget_s /= spec.repeats;
  steps.profiling.enabled = is_profiled;
  steps.steps_overlap = is_on_gpu(loaded) && (loaded.steps_vary || spec.settings.trains());
  if (!spec.layout.instances.empty()) steps.cpus = spec.layout.instances.at(instance).cpus;
  return steps;
}

void add_notes(CaseResult& result, const std::vector<std::string>& notes) {
  for (const std::string& note : notes)
    if (!has_item(result.notes, note)) result.notes.push_back(note);
}

void note_sources(const CaseRun& run, const FileHashes& sources) {
  run.result.sources =
      mapped(sources, [](const auto& file) { return fs::proximate(file.first).string(); });
  run.result.workload = run.spec.workload(sources);
}

/// Completes the result with what only loading could tell.
void note_loading(const CaseRun& run, const Loaded& loaded) {
  CaseResult& result = run.result;
  result.parameters = loaded.parameters;
  result.settings = run.spec.settings.completed_by(loaded.settings);
  result.command = with_found_device(run.spec, result.settings).command();
  const Fields planned = run.spec.settings.saved();
  for (const auto& [key, value] : loaded.settings)
    if (!planned.contains(key)) result.found_at_load.insert(key);
  note_sources(run, loaded.sources.hashes);
  add_notes(result, loaded.notes);
}

/// Completes the result with what its timed steps tell beside their times.
void note_steps(const CaseRun& run, const Loaded& loaded, std::span<ProcessSamples> samples) {
  CaseResult& result = run.result;
  const auto is_usual = [&](double size) {
    return size == static_cast<double>(result.settings.batch_size.value_or(0));
  };
  for (ProcessSamples& process : samples) {
    if (std::ranges::all_of(process.batch_sizes, is_usual)) process.batch_sizes.clear();
    if (!loaded.steps_vary && !result.settings.trains()) continue;
    result.longest_period =
        std::max<std::int64_t>(result.longest_period.value_or(0), std::ssize(process.steps_ms));
    result.epoch_steps = loaded.epoch_steps;
  }
}

void add_machine_limits(Profile& profile, const Settings& settings) {
  if (const std::optional<MachinePeaks> peaks = load_peaks()) {
    profile.limits = peaks->for_threads(settings.threads.value_or(1));
  } else {
    profile.notes.emplace_back(
        "For each operator's share of the machine's limit, run 'userbench doctor' once.");
  }
}

/// Only Python's stacks slow the code between operators.
void undo_cost_of_stacks(Profile& profile, const CaseSpec& spec, Worker& worker) {
  constexpr int kPlainSteps = 3;
  const auto has_stack = [](const ProfileRow& row) { return !row.stack.value_or("").empty(); };
  if (!(spec.is_command() || spec.runner().runs_in_python()) ||
      std::ranges::none_of(profile.rows, has_stack))
    return;
  worker.step({.count = kPlainSteps, .record = true, .options = {.trace = false}});
  take_python_times(profile, worker.profile({}));
}

void collect_profile(const CaseRun& run, Worker& worker, const Pacer& pacer,
                     const TableView& view) {
  const Profiling& profiling = run.spec.profiling;
  Profile& profile = run.result.profile.emplace(worker.profile(
      {.trace = profiling.record.trace ? run.files.prepare_trace(profiling.gzip) : ""}));
  undo_cost_of_stacks(profile, run.spec, worker);
  for (const int step : pacer.paused_recordings())
    profile.notes.push_back(fmt::format("Step {} was paused, which may show in its times.", step));
  if (profile.has_flops && !run.result.settings.is_on_gpu())
    add_machine_limits(profile, run.spec.settings);
  run.files.save_profile(profile, view);
  condense(profile, Grouping::named(view.group_by));
  if (!profile.trace_error.empty()) throw std::runtime_error(profile.trace_error);
}

}  // namespace

Loaded StepDriver::load(const CaseRun& run, Instances& workers, const Staged& staged) {
  run.observe("loading", 0);
  const PauseWatch pauses;
  const std::vector<Loaded> loaded = workers.load(staged.request);
  Loaded whole = staged.completed(loaded.front());
  note_loading(run, whole);
  const std::span<ProcessSamples> samples = std::span(run.result.processes).last(workers.count());
  for (std::size_t index = 0; index < workers.count() && !pauses.was_paused(); ++index)
    samples[index].load_ms = loaded[index].load_ms;
  return whole;
}

FileHashes StepDriver::run_and_profile(const CaseRun& run, const CaseSpec& spec, Instances& workers,
                                       const Loaded& loaded,
                                       std::span<ProcessSamples> samples) const {
  const bool wants_profile = spec.profiling.enabled && !run.result.profile;
  // On a GPU a profile slows its process for good, and chosen steps may come before timed ones.
  const bool would_slow =
      is_on_gpu(loaded) && !spec.profiling.steps.empty() && spec.pacing.timed_steps != 0;
  const bool profiles = wants_profile && !spec.needs_instrumented_copy() && !would_slow;
  std::vector<Pacer> pacers;
  pacers.reserve(workers.count());
  for (std::size_t index = 0; index < workers.count(); ++index)
    pacers.emplace_back(step_plan(spec, loaded, index, profiles && index == 0), samples[index]);
  run_steps(workers, pacers, run.observe);
  add_notes(run.result, pacers.front().notes());
  const FileHashes& sources = pacers.front().sources();
  if (!sources.empty()) note_sources(run, sources);
  if (profiles) collect_profile(run, workers.at(0), pacers.front(), view_);
  if (wants_profile && !profiles) profile_instrumented_copy(run, spec);
  return sources.empty() ? loaded.sources.hashes : sources;
}

void StepDriver::profile_instrumented_copy(const CaseRun& run, CaseSpec spec) const {
  constexpr int kWarmupSteps = 3;
  spec.instrumented = spec.needs_instrumented_copy();
  spec.pacing = {.warmup_steps = kWarmupSteps, .timed_steps = 0};
  if (!spec.layout.instances.empty()) spec.layout.instances.resize(1);
  run.observe("preparing to profile", 0);
  const Staged staged = stage(spec, run.files.log(), run.deadline);
  const std::unique_ptr<Instances> copy = run.start_aside(spec.launch());
  copy->describe(spec.settings.allocator);
  ProcessSamples unused;
  run_and_profile(run, spec, *copy, copy->load(staged.request).front(), {&unused, 1});
  copy->quit();
}

void StepDriver::measure(const CaseRun& run) {
  const Staged staged = stage(run.spec, run.files.log(), run.deadline);
  if (run.result.processes.empty()) repeats_ = {};
  FileHashes inputs = content_hashes(run.spec.named_files());
  const std::unique_ptr<Instances> workers = run.start();
  const Loaded loaded = load(run, *workers, staged);
  const std::span samples = std::span(run.result.processes).last(workers->count());
  inputs.merge(run_and_profile(run, run.spec, *workers, loaded, samples));
  repeats_.note(run.spec, std::move(inputs));
  note_steps(run, loaded, samples);
  if (const auto warning = look_for_lost_values(workers->at(0), run.spec);
      warning && !has_item(run.result.warnings, *warning))
    run.result.warnings.push_back(*warning);
  const Scope quitting = record("quit");
  workers->quit();
}

std::vector<std::string> StepDriver::warnings(const CaseSpec& spec, const CaseResult& result,
                                              const Fields& environment) const {
  return find_warnings(spec, result, environment);
}

Turn StepDriver::take_turn(Instances& workers, const CaseSpec& /*spec*/, int count) {
  const std::vector<Stepped> replies = step_together(workers, count);
  Turn turn{.steps_ms = std::vector<double>(static_cast<std::size_t>(count))};
  for (std::size_t step = 0; step < turn.steps_ms.size(); ++step) {
    double sum = 0;
    for (const Stepped& reply : replies)
      sum += pools_instances ? 1 / reply.steps_ms[step] : reply.steps_ms[step];
    turn.steps_ms[step] = pools_instances ? 1 / sum : sum / static_cast<double>(replies.size());
  }
  turn.reply = replies.front();
  turn.series = {latency_series(turn.steps_ms)};
  for (const Stepped& reply : replies) append_series(turn.series, reply.series);
  // Only a long turn has it, so most samples would lack it.
  std::erase_if(turn.series, [](const Series& own) { return own.name == quantity::kEnergy; });
  for (const Stepped& reply : replies)
    if (reply.peak_rss_bytes)
      append_series(turn.series,
                    {peak_memory_series(*reply.peak_rss_bytes + reply.children_peak_bytes)});
  return turn;
}

}  // namespace userbench
