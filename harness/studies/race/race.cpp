#include "studies/race/race.hpp"

#include <cmath>

#include "os/console.hpp"
#include "os/process/pauses.hpp"
#include "os/process/presence.hpp"
#include "present/comparison/wording.hpp"
#include "results/documents.hpp"
#include "results/new_run.hpp"
#include "run/options/device_options.hpp"
#include "run/planning/resolver.hpp"
#include "run/run_record.hpp"
#include "run/trust.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/race/contention.hpp"
#include "studies/race/saving.hpp"
#include "studies/race/summary.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/module_tree.hpp"

namespace userbench {
namespace {

constexpr int kLayerSteps = 3;
constexpr std::size_t kErrorLayersKept = 10;

std::vector<Racer> racers_of(const RacePlan& plan) {
  return mapped(plan.run.cases, [](const CaseSpec& spec) { return Racer{spec}; });
}

/// Each entry first has a heat against the reference alone, which shows whether it runs and how
/// right it is. Those that are not clear losers then take turns together.
class RaceRun {
 public:
  RaceRun(const RacePlan& plan, Driver& driver)
      : plan_(plan),
        driver_(driver),
        racers_(racers_of(plan)),
        summary_(pending_race(plan, driver)),
        store_(plan.run.destination, {plan.run.suite}, [&](const std::string& folder) {
          summary_.folder = folder;
          return summary_document(summary_);
        }) {
    mark_programs(summary_.run_id, plan.run);
  }

  void measure() {
    open_experiment();
    run_heat(0);
    if (lacks_fp32_form()) race_in_own_precision();
    if (can_go_on()) export_entries();
    for (std::size_t index = 1; index < racers_.size() && can_go_on(); ++index) run_heat(index);
    run_final();
    for (Racer& racer : racers_)
      if (can_go_on()) add_error_layers(racer);
    if (!stop_signal() && !can_go_on()) explain_unrun();
    save();
  }

  void save_winner() {
    const auto winner = std::ranges::find(racers_, summary_.race.value_or(Race{}).winner,
                                          [](const Racer& racer) { return racer.result.id; });
    if (winner == racers_.end()) return;
    const Staged staged = stage(winner->spec, "/dev/null", patience());
    if (staged.is_exported) {
      print_note("Winner: " + save_export(staged.exports.back(), plan_.saved_winner).string());
    } else {
      print_warning(
          "--save: the winner runs the model as it is, without an export, so there is no file to "
          "keep; 'userbench export-model --precision' writes that of another entry");
    }
  }

  [[nodiscard]] const Result& summary() const { return summary_; }
  [[nodiscard]] const RunStore& store() const { return store_; }

 private:
  [[nodiscard]] bool can_go_on() const { return !stop_signal() && racers_.front().is_ok(); }
  [[nodiscard]] bool is_by_module() const { return !plan_.run.view.group_by.empty(); }
  void note(const std::string& sentence) {
    if (summary_.race && !has_item(summary_.race->notes, sentence))
      summary_.race->notes.push_back(sentence);
  }

  void save() {
    summarize_race(summary_, racers_, standings());
    store_.save(summary_document(summary_));
  }

  [[nodiscard]] bool lacks_fp32_form() const {
    const Racer& reference = racers_.front();
    return reference.result.status == Status::kUnsupported &&
           reference.spec.subject.has_own_precision;
  }

  void race_in_own_precision() {
    const std::string reason = racers_.front().result.error;
    for (Racer& racer : racers_) {
      if (racer.spec.settings.precision == kFullPrecision) racer.spec.settings.precision.clear();
      racer = Racer{racer.spec};
    }
    has_fp32_form_ = false;
    open_experiment();
    run_heat(0);
    if (can_go_on())
      note(
          fmt::format("The model has no fp32 form, so no output error is known, and outputs are "
                      "checked against the first entry's: {}.",
                      reason));
  }

  void explain_unrun() {
    for (Racer& racer : racers_) {
      if (racer.result.status != Status::kPending) continue;
      racer.result.status = Status::kUnsupported;
      racer.result.error = "it has no reference to be measured against";
    }
  }

  void open_experiment() {
    // An entry's folder is made only when it runs.
    const auto log_of = [this](std::size_t index) { return files_of(index).log(); };
    experiment_ = std::make_unique<Experiment>(
        mapped(racers_, [](const Racer& racer) { return Variant{.spec = racer.spec}; }), driver_,
        ExperimentRules{
            .question = Question::Kind::kSize,
            .threshold = [](const ComparisonRow& /*row*/) { return kSmallestGain; },
            .follows = driver_.cost_of(racers_.front().spec).name,
            .budget = plan_.budget,
            .style = TurnStyle::kEqualTimes,
            .outputs = OutputRule::kRecord,
            .tolerance = plan_.tolerance,
            .forking = {.is_allowed = plan_.may_fork, .pool = forks_, .mixes_runtimes = true},
            .patience_s = plan_.patience_s,
            .log_of = log_of,
            .sits_out = [this](std::size_t index) { return sits_out(index); },
            .on_sample = [this] { take_stock(); }});
  }

  const CaseFiles& files_of(std::size_t index) {
    if (!files_.contains(index)) files_.emplace(index, store_.open_case(racers_[index].spec.id()));
    return files_.at(index);
  }

  [[nodiscard]] Standings standings() const {
    const Series& cost = experiment_->cost_series();
    return {experiment_->tally(), cost, experiment_->question_for(0, cost)};
  }

  [[nodiscard]] CaseDeadline patience() const {
    return plan_.patience_s ? CaseDeadline::for_each_wait(*plan_.patience_s)
                            : CaseDeadline(std::nullopt);
  }

  static void end(Racer& racer, const Outcome& outcome) {
    racer.result.status = outcome.status;
    racer.result.error = outcome.error;
  }

  /// The reference's heat has shown what the model imports, and how much memory it takes.
  void export_entries() {
    const Racer& reference = racers_.front();
    if (!reference.entry.peak_rss_bytes || reference.result.settings.is_on_gpu()) return;
    std::vector<ExportOrder> cases;
    for (std::size_t index = 1; index < racers_.size(); ++index) {
      const CaseSpec& spec = racers_[index].spec;
      if (is_prepared_ahead(spec) &&
          outcome_of([&] { require_runnable(spec); }).status == Status::kOk)
        cases.push_back({spec, files_of(index).log()});
    }
    export_ahead(cases, *reference.entry.peak_rss_bytes, patience(),
                 plan_.may_fork ? forks_.get() : nullptr);
  }

  void run_heat(std::size_t index) {
    Racer& racer = racers_[index];
    const Progress progress(racer.result.id, index + 1, racers_.size());
    const Outcome outcome = outcome_of([&] {
      require_runnable(racer.spec);
      experiment_->take_sample(index == 0 ? Positions{0} : Positions{0, index});
    });
    if (outcome.status != Status::kOk) end(racer, outcome);
    if (racer.is_ok() && is_by_module() && driver_.needs_loading()) add_layers(index);
    const std::optional<Evidence> evidence = standings().against_reference(index);
    progress.finish(evidence && racer.is_ok()
                        ? fmt::format("{:.2f}x", std::exp(-evidence->log_ratio))
                        : std::string(to_string(racer.result.status)));
    save();
  }

  void run_final() {
    const bool has_rivals =
        std::ranges::any_of(std::views::iota(std::size_t{1}, racers_.size()),
                            [&](std::size_t index) { return !sits_out(index); });
    std::optional<Progress> progress;
    if (has_rivals && can_go_on()) progress.emplace("final round", 1, 1);
    if (can_go_on()) experiment_->run(nullptr, progress ? &*progress : nullptr);
    if (progress) progress->finish("done");
  }

  bool sits_out(std::size_t index) {
    const Contention contention(racers_, standings(), !plan_.budget.is_default());
    if (racers_[index].is_ok()) racers_[index].entry.dropped = contention.is_dropped(index);
    return !contention.needs_turns(index);
  }

  /// Brings the entries up to date with the experiment, and saves them.
  void take_stock() {
    for (const std::string& warning : experiment_->warnings()) note(warning);
    for (std::size_t index = 0; index < racers_.size(); ++index) {
      Racer& racer = racers_[index];
      const std::vector<const TimedProcess*> processes = experiment_->tally().processes(index);
      if (racer.result.processes.empty() && !processes.empty()) meet(index);
      for (const TimedProcess* process :
           processes | std::views::drop(racer.result.processes.size()))
        add_process(racer, *process);
      racer.result.longest_period = experiment_->longest_period(index);
      // An entry that an interruption cut short keeps what its earlier processes measured.
      const Outcome& outcome = experiment_->outcome(index);
      if (outcome.status != Status::kOk && (!stop_signal() || !racer.is_ok())) end(racer, outcome);
    }
    save();
  }

  static void add_process(Racer& racer, const TimedProcess& timed) {
    ProcessSamples& process =
        racer.result.processes.emplace_back(ProcessSamples{.stop_reason = "fixed"});
    for (const Series& series : timed.series) {
      if (series.quantity == quantity::kLatency) {
        process.steps_ms = series.samples;
      } else if (series.quantity == quantity::kPeakMemory) {
        process.peak_rss_bytes = std::llround(std::ranges::max(series.samples) * 1e9);
      } else {
        process.series.push_back(series);
      }
    }
    // An entry's first process may have compiled it, which a deployed one would not.
    racer.entry.peak_rss_bytes = process.peak_rss_bytes;
  }

  /// Notes all that an entry's first process can tell beside its times.
  void meet(std::size_t index) {
    Racer& racer = racers_[index];
    CaseResult& result = racer.result;
    const ProcessFacts& facts = experiment_->tally().facts(index);
    // Entries may run on two builds of PyTorch: the interpreter's, and that of our own worker.
    for (const auto& [key, value] : facts.environment) {
      if (summary_.environment.emplace(key, value).first->second != value)
        result.environment = facts.environment;
    }
    if (!result.environment.empty()) result.environment.merge(describe_new_run(plan_.run.labels));
    result.status = Status::kOk;
    result.settings = racer.spec.settings.completed_by(facts.loaded.settings);
    result.command = with_found_device(racer.spec, result.settings).command();
    if (result.settings.is_on_gpu() && !racer.spec.settings.is_on_gpu() && !racer.spec.is_command())
      note("The model is on a GPU; with --device cuda, the entries are those that suit one.");
    result.parameters = facts.loaded.parameters;
    result.workload = racer.spec.workload(facts.loaded.sources.hashes);
    racer.entry.notes = result.notes = experiment_->remarks(index);
    std::erase_if(racer.entry.notes,
                  [](const std::string& note) { return note.starts_with(kExportNoteStart); });
    racer.entry.prepare_s = facts.prepare_s;
    if (const auto period = experiment_->longest_period(index); period && index == 0)
      note(describe_period(*period, facts.loaded.epoch_steps));
    judge_outputs(racer, experiment_->output_check(index).value_or(OutputCheck{}));
  }

  void judge_outputs(Racer& racer, const OutputCheck& check) {
    RaceEntry& entry = racer.entry;
    if (plan_.accepts_other_outputs && check.sameness != Sameness::kSame) {
      entry.accurate = true;
      entry.unchecked = check.sameness == Sameness::kUnchecked;
      if (!entry.unchecked) {
        entry.notes.push_back(fmt::format(
            "Its results differ from the reference's, which --tolerance would forbid: {}.",
            check.reason));
      }
      return;
    }
    entry.unchecked = check.sameness == Sameness::kUnchecked;
    if (entry.unchecked) {
      // An entry that returns nothing, where the reference does, may have left out the work.
      const bool is_reference_as_blind = racers_.front().entry.unchecked || check.gap;
      entry.accurate = is_reference_as_blind && !racer.spec.settings.names_lower_precision();
      note(
          fmt::format("Outputs are unchecked, so a lower precision cannot win: {}.", check.reason));
      return;
    }
    entry.accurate = check.sameness == Sameness::kSame;
    if (!entry.accurate && !check.is_past_tolerance) {
      entry.notes.push_back(
          fmt::format("Its output is not like the reference's: {}.", check.reason));
    } else if (check.gap && has_fp32_form_) {
      entry.output_error = check.gap->relative_error();
      racer.result.accuracy = {racers_.front().result.id, check.gap->error,
                               check.gap->relative_error(), check.gap->finite_values};
    }
  }

  /// The profile comes from a process of its own, as a timed one has no instrument compiled in.
  void add_layers(std::size_t index) {
    Racer& racer = racers_[index];
    std::optional<Profile>& profile = racer.result.profile;
    const Outcome outcome = outcome_of([&] {
      CaseSpec spec = racer.spec;
      spec.instrumented = spec.needs_instrumented_copy();
      LiveVariant live({.spec = spec}, driver_);
      live.load(files_of(index).log(), patience());
      live.take_turn(kLayerSteps);
      profile = live.record(kLayerSteps, {.by_module = true, .trace = false});
    });
    if (!profile) {
      racer.entry.notes.push_back(fmt::format("It could not be profiled: {}.", outcome.error));
      return;
    }
    for (const ModuleTime& time : module_times(*profile))
      racer.entry.layers.push_back(
          {time.path, time.us / 1e3 / kLayerSteps, time.fused_us / 1e3 / kLayerSteps});
    if (racer.entry.layers.empty() && !profile->module_note.empty())
      racer.entry.notes.push_back(profile->module_note);
    condense(*profile, {.modules = true});
  }

  /// The layers depend on the model and the precision, so entries that share those share the
  /// search. It is slow, so it leaves out an entry that nobody asked about and nobody would choose.
  void add_error_layers(Racer& racer) {
    const Settings& settings = racer.spec.settings;
    const bool is_wanted = settings.precision == kQuantizedPrecision ||
                           (is_by_module() && settings.precision.ends_with("16") &&
                            !settings.precision.starts_with("amp"));
    if (racer.entry.dropped && !plan_.names_precisions && !is_by_module()) return;
    if (!is_wanted || !racer.entry.output_error || !has_python_code(racer.spec)) return;
    const auto [known, is_new] =
        error_layers_.try_emplace({racer.result.workload, settings.precision});
    std::vector<LayerError>& layers = known->second;
    if (is_new) {
      print_note("Finding the layers that add the most error in {} ...", settings.precision);
      const Outcome outcome = outcome_of([&] {
        layers =
            find_layer_errors(racer.spec, store_.run_folder() / "layer_errors.txt", patience());
      });
      if (outcome.status != Status::kOk)
        note(fmt::format("The layers' errors in {} are unknown: {}.", settings.precision,
                         outcome.error));
      std::erase_if(layers, [](const LayerError& layer) { return layer.error.value_or(0) == 0; });
      layers.resize(std::min(layers.size(), kErrorLayersKept));
    }
    racer.entry.error_layers = layers;
  }

  const RacePlan& plan_;
  Driver& driver_;
  std::vector<Racer> racers_;
  Result summary_;
  RunStore store_;
  std::map<std::size_t, CaseFiles> files_;
  std::shared_ptr<ForkPool> forks_ = std::make_shared<ForkPool>();
  std::unique_ptr<Experiment> experiment_;
  bool has_fp32_form_ = true;
  std::map<std::pair<std::string, std::string>, std::vector<LayerError>> error_layers_;
};

}  // namespace

Result pending_race(const RacePlan& plan, const Driver& driver) {
  Result summary = pending_result(plan.run);
  const Series ranked = driver.cost_of(plan.run.cases.front());
  summary.flags.reset();  // a race cannot be resumed
  summary.race = {.tolerance = plan.tolerance,
                  .quantity = ranked.quantity,
                  .unit = ranked.unit,
                  .notes = plan.notes};
  const SampleTally nothing_yet;
  summarize_race(summary, racers_of(plan), {nothing_yet, ranked, {}});
  return summary;
}

int run_race(const RacePlan& plan, Driver& driver,
             const std::function<std::string(const Result&)>& render) {
  catch_stop_signals();
  announce_measuring();
  RaceRun run(plan, driver);
  run.measure();
  const Result& summary = run.summary();
  const bool delivered = run.store().deliver(render(summary), summary_document(summary));
  print_note("Summary: " + run.store().summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  if (!plan.saved_winner.empty()) run.save_winner();
  return delivered && summary.race && !summary.race->winner.empty() ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
