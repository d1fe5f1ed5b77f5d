#include "studies/tune/live_evaluator.hpp"

#include "analysis/statistics/sequential.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/experiment.hpp"

namespace userbench {
namespace {

/// The error rate is lax, as a wrong choice costs little, and the end result is measured afresh.
constexpr double kSearchAlpha = 0.1;
/// A race that stays close ends after this share of the budget.
constexpr double kLongestRaceShare = 0.025;

/// How long a candidate may be silent: a share of the budget, but far longer than the baseline's
/// whole set-up, since optimising a graph takes its time.
constexpr double kPatienceShare = 0.15;
constexpr double kLeastPatienceS = 10;
constexpr double kPatienceFactor = 10;

/// These shares of the budget are kept for confirming the result.
constexpr double kLeastReserve = 0.2;
constexpr double kMostReserve = 0.5;

/// Gives an experiment the same two processes in every sample, which spares the best one's start.
class SamePair : public Starter {
 public:
  explicit SamePair(Lineup lineup) : lineup_(std::move(lineup)) {}

  Lineup start(const StartRequest& /*request*/) override {
    watch_ = {};
    return lineup_;
  }
  std::optional<std::size_t> end() override { return std::nullopt; }
  [[nodiscard]] double lineup_s() const override { return watch_.seconds(); }

 private:
  Lineup lineup_;
  Stopwatch watch_;
};

double least_s_of(const std::vector<Choice>& choices) {
  double seconds = 0;
  for (const Choice& choice : choices) seconds = std::max(seconds, choice.least_s);
  return seconds;
}

}  // namespace

LiveEvaluator::LiveEvaluator(const TuningSpace& space, Driver& driver, CaseFiles files,
                             double budget_s, std::function<void(const Attempt&)> report)
    : space_(space),
      driver_(driver),
      files_(std::move(files)),
      budget_s_(budget_s),
      report_(std::move(report)),
      best_(start(space.baseline, CaseDeadline(std::nullopt))),
      baseline_(best_.cost),
      baseline_outputs_(std::move(best_.outputs)),
      baseline_environment_(best_.live->facts().environment),
      baseline_loaded_(best_.live->facts().loaded) {
  if (space.baseline.runner().runs_in_python()) forks_->learn_imports(best_.live->imports());
  // What is tried on a command changes no arithmetic.
  if (!baseline_outputs_.is_checkable() && !space.baseline.is_command()) {
    throw std::runtime_error(
        "it reports no finite output that other settings could be checked by; compare them with "
        "'userbench ab' instead");
  }
}

ForkParent LiveEvaluator::parent_for(const CaseSpec& spec) {
  if (!spec.runner().runs_in_python()) return {};
  const Launch launch = spec.launch();
  guess_imports(*forks_, launch, {spec});
  return forks_->parent(launch);
}

/// Exporting leaves cores idle, so the first candidate that needs it has its knob's other choices
/// prepared beside it. Those that compile wait for the first of their own kind, as a setting that
/// wins in between would have them compile again.
void LiveEvaluator::export_siblings(const std::vector<Choice>& choices) {
  const bool compiles = least_s_of(choices) > 0;
  if (!is_prepared_ahead(space_.candidate(choices)) ||
      std::exchange(compiles ? has_compiled_ahead_ : has_exported_ahead_, true))
    return;
  const Knob* backends = find_item(space_.knobs, "backend", &Knob::name);
  if (backends == nullptr) return;
  std::vector<Choice> others = choices;
  std::erase_if(others, [&](const Choice& own) {
    return has_item(backends->choices, own.flags, &Choice::flags);
  });
  std::vector<ExportOrder> orders;
  for (const Choice& backend : backends->choices) {
    std::vector<Choice> sibling = others;
    sibling.push_back(backend);
    if ((backend.least_s > 0) == compiles && has_time(sibling) && can_combine(sibling))
      orders.push_back({space_.candidate(sibling), files_.log()});
  }
  export_ahead(orders, baseline_.peak_bytes, CaseDeadline(search_s() - watch_.seconds()),
               forks_.get());
}

LiveEvaluator::Candidate LiveEvaluator::start(const CaseSpec& spec, const CaseDeadline& deadline) {
  auto live = std::make_unique<LiveVariant>(Variant{.spec = spec}, driver_);
  live->prepare(files_.log(), CaseDeadline(std::nullopt));
  const Stopwatch watch;
  live->start(files_.log(), deadline, parent_for(spec));
  live->start_loading();
  live->finish_loading();
  OutputTrace outputs = live->trace_outputs(/*losses=*/0);
  Pace pace;
  warm_up({live.get()}, {.budget_s = budget_s_}, {&pace, 1});
  const Cost cost{watch.seconds(), pace.step_ms, live->facts().peak_bytes};
  return {std::move(live), spec, cost, std::move(outputs)};
}

double LiveEvaluator::search_s() const {
  const double rounds_s = kFewestRounds * (baseline_.step_ms + best_.cost.step_ms) / 1e3;
  const double pair_s = baseline_.setup_s + best_.cost.setup_s + rounds_s;
  return budget_s_ -
         std::clamp(kFirstCheck * pair_s, kLeastReserve * budget_s_, kMostReserve * budget_s_);
}

bool LiveEvaluator::has_time(const std::vector<Choice>& choices) const {
  // The first attempt is made whatever the budget, unless it is one that takes long to prepare.
  const double needed_s = std::max(last_attempt_s_, least_s_of(choices));
  return !stop_signal() && (needed_s == 0 || watch_.seconds() + needed_s <= search_s());
}

bool LiveEvaluator::can_combine(const std::vector<Choice>& choices) const {
  return outcome_of([&] { std::ignore = space_.candidate(choices); }).status == Status::kOk;
}

std::vector<Choice> LiveEvaluator::milder_forms(const Choice& choice, const Attempt& attempt) {
  const CaseSpec spec = space_.candidate({choice});
  if (spec.settings.precision == space_.baseline.settings.precision ||
      spec.settings.precision.starts_with("amp") || spec.settings.precision == "tf32" ||
      !attempt.output_error || !attempt.tolerance || *attempt.output_error <= *attempt.tolerance ||
      !has_time({choice}))
    return {};
  std::vector<LayerError> layers;
  // If they cannot be found, the choice is dropped.
  outcome_of([&] { layers = find_layer_errors(spec, files_.log(), CaseDeadline(std::nullopt)); });
  return keeping_worst_layers(choice, layers, *attempt.tolerance / *attempt.output_error);
}

bool LiveEvaluator::is_repeatable() {
  if (space_.baseline.is_command() && !is_repeatable_) {
    const OutputTrace again = start(space_.baseline, CaseDeadline(std::nullopt)).outputs;
    is_repeatable_ =
        userbench::check_outputs(baseline_outputs_, again, kFloat32Tolerance).sameness !=
        Sameness::kDifferent;
  }
  return is_repeatable_.value_or(true);
}

void LiveEvaluator::check_outputs(const OutputTrace& outputs, Attempt& attempt) {
  OutputCheck check =
      userbench::check_outputs(baseline_outputs_, outputs, attempt.tolerance.value_or(0));
  if (check.sameness == Sameness::kDifferent && !is_repeatable()) check = unrepeatable_outputs();
  if (check.gap) attempt.output_error = check.gap->relative_error();
  if (check.sameness == Sameness::kDifferent) attempt.status = AttemptStatus::kOutputDiffers;
  if (!check.is_past_tolerance)
    attempt.note = (check.sameness == Sameness::kUnchecked ? "unchecked: " : "") + check.reason;
}

/// The question is whether the best so far would be a regression from the challenger. That is
/// settled sooner than the size of the difference, as a slower challenger needs no size.
void LiveEvaluator::race(Candidate& challenger, Attempt& attempt) {
  Experiment experiment(
      {{.spec = challenger.spec}, {.spec = best_.spec}}, driver_,
      {.question = Question::Kind::kBisect,
       .threshold = [](const ComparisonRow& /*row*/) { return 2 * kSmallestGain; },
       .follows = quantity::kSustained,
       .alpha = kSearchAlpha,
       .luck = 0,
       .budget = {kLongestRaceShare * budget_s_},
       .style = TurnStyle::kBrief},
      std::make_unique<SamePair>(Lineup{challenger.live.get(), best_.live.get()}));
  experiment.run(nullptr, nullptr);
  experiment.outcome().throw_unless_ok();
  CaseDeadline(std::nullopt).check(Clock::now());
  const ComparisonRow row = experiment.contrast(1, experiment.cost_series()).row;
  attempt.step_ms = challenger.cost.step_ms = row.control.value_or(challenger.cost.step_ms);
  attempt.gain = row.ratio;
  if (row.verdict == Verdict::kRegressed) attempt.status = AttemptStatus::kFaster;
}

Attempt LiveEvaluator::challenge(const std::vector<Choice>& choices, const std::string& change) {
  outcome_of([&] { export_siblings(choices); });
  const Stopwatch watch;
  Attempt attempt{.change = change, .flags = flags_of(choices), .status = AttemptStatus::kNoFaster};
  const Outcome outcome = outcome_of([&] {
    const CaseSpec spec = space_.candidate(choices);
    attempt.tolerance = space_.tolerance_for(spec.settings.completed_by(baseline_loaded_.settings));
    Candidate challenger = start(
        spec,
        CaseDeadline::for_each_wait(std::max(
            kPatienceShare * budget_s_,
            kLeastPatienceS + (kPatienceFactor * (baseline_.setup_s + least_s_of(choices))))));
    check_outputs(std::exchange(challenger.outputs, {}), attempt);
    if (attempt.status != AttemptStatus::kOutputDiffers) race(challenger, attempt);
    if (attempt.status == AttemptStatus::kFaster) best_ = std::move(challenger);
  });
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  if (best_.live->has_failed())
    throw std::runtime_error("the best settings so far stopped working: " + outcome.error);
  if (outcome.status != Status::kOk) {
    attempt.status = outcome.status == Status::kUnsupported ? AttemptStatus::kUnsupported
                                                            : AttemptStatus::kFailed;
    attempt.note = outcome.error;
  }
  // An attempt that ended early, or had to compile, says little about how long the next will take.
  if (least_s_of(choices) == 0)
    last_attempt_s_ = std::max(watch.seconds(), was_timed(attempt.status) ? 0 : last_attempt_s_);
  report_(attempt);
  return attempt;
}

}  // namespace userbench
