#include "studies/race/race.hpp"

#include <cmath>

#include "os/console.hpp"
#include "os/process/pauses.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "run/run_record.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/race/summary.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/module_tree.hpp"

namespace userbench {
namespace {

constexpr int kLayerSteps = 3;
constexpr std::size_t kErrorLayersKept = 10;
/// Past this many processes of each entry, more would narrow the intervals very little.
constexpr int kMostLineups = 40;

using Positions = std::vector<std::size_t>;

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
        standings_(racers_.size()),
        summary_(pending_race(plan, driver)),
        store_(plan.run.destination, {plan.run.suite}, [&](const std::string& folder) {
          summary_.folder = folder;
          return summary_document(summary_);
        }) {}

  void measure() {
    run_heat(0);
    if (lacks_fp32_form()) race_in_own_precision();
    for (std::size_t index = 1; index < racers_.size() && can_go_on(); ++index) run_heat(index);
    run_final();
    forks_.reset();
    for (Racer& racer : racers_)
      if (can_go_on()) add_error_layers(racer);
    if (!stop_signal() && !can_go_on()) explain_unrun();
    save();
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
    summarize_race(summary_, racers_, standings_, driver_.primary_of(racers_.front().spec));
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

  /// Returns the experiment of those entries, the first of which is the reference.
  Experiment experiment_of(const Positions& positions) {
    std::vector<Variant> variants;
    for (const std::size_t index : positions) {
      const CaseSpec& spec = racers_[index].spec;
      if (!forks_ && can_be_forked(spec)) forks_ = std::make_shared<ForkServer>(spec.launch());
      if (!files_.contains(index)) files_.emplace(index, store_.open_case(spec.id()));
      variants.push_back({.spec = spec, .log = files_.at(index).log()});
    }
    return {variants,
            driver_,
            {.threshold = [](const ComparisonRow& /*row*/) { return 0; },
             .budget_s = plan_.budget_s,
             .compares_outputs = false,
             .explains = false,
             .may_fork = plan_.may_fork,
             .forks = forks_,
             .mixes_runtimes = true,
             .patience_s = plan_.patience_s,
             .on_first_step =
                 [this, positions](auto& live) { meet(racers_[positions.back()], live.back()); },
             .on_sample = [this, positions](
                              auto& live,
                              const auto& measured) { add_lineup(positions, live, measured); }}};
  }

  /// A failure takes out the entry that caused it, and no other.
  void take_sample(Experiment& experiment, const Positions& positions) {
    experiment.take_sample(nullptr);
    for (const std::string& warning : experiment.warnings())
      note(warning.substr(experiment.id().size() + 2));
    if (experiment.outcome().status == Status::kOk) return;
    // An entry that an interruption cut short keeps what its earlier processes measured.
    Racer& blamed = racers_[positions[experiment.failed_variant().value_or(positions.size() - 1)]];
    if (!stop_signal() || !blamed.is_ok()) end(blamed, experiment.outcome());
  }

  static void end(Racer& racer, const Outcome& outcome) {
    racer.result.status = outcome.status;
    racer.result.error = outcome.error;
  }

  void run_heat(std::size_t index) {
    Racer& racer = racers_[index];
    const Progress progress(racer.result.id, index + 1, racers_.size());
    const Outcome outcome = outcome_of([&] {
      if (!racer.spec.refusal.empty()) throw Unsupported(racer.spec.refusal);
      require_installed(racer.spec);
      const Positions positions = index == 0 ? Positions{0} : Positions{0, index};
      Experiment experiment = experiment_of(positions);
      take_sample(experiment, positions);
    });
    if (outcome.status != Status::kOk) end(racer, outcome);
    const std::optional<Evidence> evidence = standings_.against_reference(index);
    progress.finish(evidence && racer.is_ok()
                        ? fmt::format("{:.2f}x", std::exp(-evidence->log_ratio))
                        : std::string(to_string(racer.result.status)));
    save();
  }

  static void require_installed(const CaseSpec& spec) try {
    spec.require_engines();
  } catch (const InputError& error) {
    throw Unsupported(error.what());
  }

  void run_final() {
    const Stopwatch watch;
    std::optional<Progress> progress;
    std::optional<Experiment> experiment;
    Positions positions;
    double lineup_s = 0;
    for (int lineups = 0; lineups < kMostLineups && can_go_on(); ++lineups) {
      const Positions left = drop_clear_losers();
      const auto is_precise = [&](std::size_t index) { return standings_.is_precise(index); };
      if (left.size() == 1 || std::ranges::all_of(left, is_precise) ||
          watch.seconds() + lineup_s > plan_.budget_s)
        break;
      if (!progress) progress.emplace("final round", 1, 1);
      progress->update("taking turns", watch.seconds() / plan_.budget_s);
      if (left != positions || !experiment) experiment.emplace(experiment_of(positions = left));
      const Stopwatch lineup;
      take_sample(*experiment, positions);
      lineup_s = lineup.seconds();
      save();
    }
    if (progress) progress->finish("done");
  }

  /// An entry cannot lose to a less accurate one, which the user may not accept.
  [[nodiscard]] bool loses_to(std::size_t index, std::size_t rival) const {
    const RaceEntry& own = racers_[index].entry;
    const RaceEntry& other = racers_[rival].entry;
    const bool is_as_accurate = other.accurate || (!own.accurate && other.output_error &&
                                                   other.output_error <= own.output_error);
    return racers_[rival].is_ok() && is_as_accurate && standings_.is_clearly_slower(index, rival);
  }

  /// Returns the entries that go on. One comes back if its rival turns out to have been lucky.
  Positions drop_clear_losers() {
    Positions left{0};
    for (std::size_t index = 1; index < racers_.size(); ++index) {
      if (!racers_[index].is_ok()) continue;
      racers_[index].entry.dropped =
          std::ranges::any_of(std::views::iota(std::size_t{0}, racers_.size()),
                              [&](std::size_t rival) { return loses_to(index, rival); });
      if (!racers_[index].entry.dropped) left.push_back(index);
    }
    return left;
  }

  void add_lineup(const Positions& positions, std::deque<LiveVariant>& live,
                  const std::vector<std::vector<Series>>& measured) {
    const Series primary = driver_.primary_of(racers_.front().spec);
    Standings::Rounds rounds;
    for (std::size_t place = 0; place < positions.size(); ++place) {
      Racer& racer = racers_[positions[place]];
      const Series* own = find_item(measured[place], primary.name, &Series::name);
      if (own == nullptr) throw Failure("it does not measure '{}' in every turn", primary.name);
      rounds[positions[place]] = costs_of(*own);
      if (racer.result.processes.empty() && is_by_module() && driver_.needs_loading())
        add_layers(racer, live[place]);
      add_process(racer, measured[place]);
      racer.result.status = Status::kOk;
    }
    standings_.add(std::move(rounds));
  }

  static void add_process(Racer& racer, const std::vector<Series>& measured) {
    ProcessSamples& process =
        racer.result.processes.emplace_back(ProcessSamples{.stop_reason = "fixed"});
    for (const Series& series : measured) {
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
  void meet(Racer& racer, LiveVariant& live) {
    CaseResult& result = racer.result;
    if (!result.processes.empty()) return;
    summary_.environment.insert(live.environment().begin(), live.environment().end());
    result.settings = racer.spec.settings.completed_by(live.loaded().settings);
    result.parameters = live.loaded().parameters;
    result.workload = racer.spec.workload(live.loaded().sources);
    racer.entry.notes = result.notes = live.loaded().notes;
    racer.entry.prepare_s = live.prepare_s();
    // A runtime may optimise only after a few steps, and it is that code which must be right.
    const int more_steps = steps_before_outputs(result.settings.trains()) - 1;
    if (more_steps > 0) live.take_turn(more_steps);
    judge_outputs(racer, live.outputs({.most = kValuesPerTensor}));
  }

  void judge_outputs(Racer& racer, const Outputs& outputs) {
    RaceEntry& entry = racer.entry;
    if (&racer == &racers_.front()) expected_ = outputs;
    if (!is_checkable(expected_)) {
      entry.accurate = !racer.spec.settings.names_lower_precision();
      note(
          "The reference gives no finite output, so no entry's output was checked, and a lower "
          "precision cannot win.");
      return;
    }
    const OutputGap gap = gap_between(expected_, outputs);
    entry.accurate = gap.mismatch.empty() && gap.relative_error() <= plan_.tolerance;
    if (!gap.mismatch.empty()) {
      entry.notes.push_back(
          fmt::format("Its output is not like the reference's: {}.", gap.mismatch));
    } else if (has_fp32_form_) {
      entry.output_error = gap.relative_error();
      racer.result.accuracy = {racers_.front().result.id, gap.error, gap.relative_error(),
                               gap.finite_values};
    }
  }

  static void add_layers(Racer& racer, LiveVariant& live) {
    std::optional<Profile>& profile = racer.result.profile;
    const Outcome outcome = outcome_of(
        [&] { profile = live.record(kLayerSteps, {.by_module = true, .trace = false}); });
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
  /// search.
  void add_error_layers(Racer& racer) {
    const Settings& settings = racer.spec.settings;
    const bool is_wanted = settings.precision == kQuantizedPrecision ||
                           (is_by_module() && settings.precision.ends_with("16") &&
                            !settings.precision.starts_with("amp"));
    if (!is_wanted || !racer.entry.output_error || !has_python_code(racer.spec)) return;
    const auto [known, is_new] =
        error_layers_.try_emplace({racer.result.workload, settings.precision});
    std::vector<LayerError>& layers = known->second;
    if (is_new) {
      print_note("Finding the layers that add the most error in {} ...", settings.precision);
      const Outcome outcome = outcome_of([&] {
        layers = find_layer_errors(racer.spec, store_.run_folder() / "layer_errors.txt",
                                   plan_.patience_s ? CaseDeadline::for_each_wait(*plan_.patience_s)
                                                    : CaseDeadline(std::nullopt));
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
  Standings standings_;
  Result summary_;
  RunStore store_;
  std::map<std::size_t, CaseFiles> files_;
  std::shared_ptr<ForkServer> forks_;
  Outputs expected_;
  bool has_fp32_form_ = true;
  std::map<std::pair<std::string, std::string>, std::vector<LayerError>> error_layers_;
};

}  // namespace

Result pending_race(const RacePlan& plan, const Driver& driver) {
  Result summary = pending_result(plan.run);
  const Series primary = driver.primary_of(plan.run.cases.front());
  summary.flags.reset();  // a race cannot be resumed
  summary.race = {.tolerance = plan.tolerance,
                  .quantity = primary.quantity,
                  .unit = primary.unit,
                  .notes = plan.notes};
  if (plan.run.cases.front().layout.steadies_heap) {
    summary.race->notes.emplace_back(
        "To cut noise, every entry reused the memory that it freed and asked for huge pages. Times "
        "can therefore be below those of 'run'; --no-steady-heap turns that off.");
  }
  summarize_race(summary, racers_of(plan), Standings(plan.run.cases.size()), primary);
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
  return delivered && summary.race && !summary.race->winner.empty() ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench
