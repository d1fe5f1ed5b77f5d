#include "studies/experiment/experiment.hpp"

#include <numeric>

#include "analysis/compare/causes.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/pauses.hpp"
#include "os/process/presence.hpp"
#include "os/process/signals.hpp"
#include "results/metrics.hpp"
#include "run/steps/disturbances.hpp"

namespace userbench {
namespace {

/// Profiles are spread over several samples, since the luck of one could outweigh a small cause.
constexpr int kMostProfiledRounds = 8;
/// They delay the verdict, so a sample has several timed rounds to each that is profiled.
constexpr int kTimedToProfiledRounds = 3;
constexpr int kFewestProfiledRounds = 3;
constexpr std::size_t kEnoughProfiledRounds = 40;
/// Recording a short step can cost many times what the step does.
constexpr int kMostStepsInProfiledTurn = 8;

void require_measured(const std::string& name, const std::vector<std::vector<Series>>& measured) {
  std::set<std::string> known;
  for (const std::vector<Series>& own : measured)
    for (const Series& series : own) known.insert(series.name);
  if (known.contains(name)) return;
  throw Failure("it measures no series '{}'; {}", name,
                suggest(name, {known.begin(), known.end()}));
}

Lineup lineup_of(std::deque<LiveVariant>& live) {
  return mapped(live, [](LiveVariant& variant) -> Contender* { return &variant; });
}

/// Variants that were forked from different processes would each keep their parent's luck, so this
/// returns null unless one will do for all.
std::shared_ptr<ForkServer> fork_server_for(const std::vector<Variant>& variants,
                                            const ExperimentRules& rules) {
  std::vector<Launch> launches;
  for (const Variant& variant : variants)
    if (can_be_forked(variant.spec)) launches.push_back(variant.spec.launch());
  if (!rules.may_fork || launches.size() < (rules.mixes_runtimes ? 1 : variants.size()))
    return nullptr;
  for (const Launch& launch : launches)
    if (!ForkServer::can_share(launch, launches.front())) return nullptr;
  if (rules.forks && ForkServer::can_share(rules.forks->launch(), launches.front()))
    return rules.forks;
  return std::make_shared<ForkServer>(launches.front());
}

}  // namespace

bool can_be_forked(const CaseSpec& spec) {
  return spec.engine.worker.empty() && spec.runner().abilities().forks;
}

Experiment::Experiment(std::vector<Variant> variants, Driver& driver, ExperimentRules rules)
    : variants_(std::move(variants)),
      driver_(&driver),
      rules_(std::move(rules)),
      id_(variants_.back().spec.id()),
      limits_{.budget_s = rules_.budget_s, .has_equal_times = rules_.mixes_runtimes},
      tracked_(variants_.size()),
      environments_(variants_.size()),
      loaded_(variants_.size()),
      can_profile_(rules_.explains && driver.needs_loading() &&
                   driver.primary_of(spec(0)).quantity == quantity::kLatency) {
  for (const Variant& variant : variants_) {
    limits_.warmup_steps.push_back(variant.spec.pacing.warmup_steps);
    limits_.timed_steps = std::max(limits_.timed_steps, variant.spec.pacing.timed_steps);
  }
  const Series primary = driver.primary_of(spec(0));
  if (!has_item(rules_.counted, primary.name)) rules_.counted.push_back(primary.name);
  for (std::size_t variant = 1; variant < variants_.size(); ++variant) track(variant, primary);
}

void Experiment::track(std::size_t variant, const Series& series) {
  if (has_item(tracked_[variant], series.name, &Tracked::name)) return;
  const ComparisonRow row = unmeasured_row(spec(variant).id(), series);
  const auto findings = static_cast<double>(rules_.counted.size() * (variants_.size() - 1));
  const PairedTest test({rules_.threshold(row), rules_.bisect, series.better},
                        rules_.alpha / findings);
  tracked_[variant].push_back({series.name, has_item(rules_.counted, series.name), {row, test}});
}

Fields Experiment::facts(std::size_t variant) const {
  const Loaded& loaded = loaded_.at(variant);
  Fields facts = spec(variant).settings.completed_by(loaded.settings).saved();
  facts["workload"] = spec(variant).workload(loaded.sources);
  return facts;
}

std::optional<double> Experiment::timeout_s() const {
  std::optional<double> longest;
  for (const Variant& variant : variants_) longest = std::max(longest, variant.spec.timeout_s);
  return longest;
}

bool Experiment::is_over() const {
  return outcome_.status != Status::kOk ||
         std::ranges::all_of(tracked_ | std::views::join, [](const Tracked& series) {
           return !series.counts || series.contrast.is_decided();
         });
}

bool Experiment::can_go_on(double left_s) const {
  // An interval needs two samples, whatever the budget.
  constexpr std::size_t kFewestSamples = 2;
  // Samples vary in length, yet the budget is a promise, and a slow one must not run into
  // --timeout.
  constexpr double kMargin = 1.25;
  constexpr double kSafeShareOfTimeout = 0.75;
  if (const std::optional<double> timeout = timeout_s())
    left_s = std::min(left_s, (kSafeShareOfTimeout * *timeout) - spent_s_);
  return !stop_signal() && !is_over() &&
         (samples_ < kFewestSamples || kMargin * last_sample_s_ <= left_s);
}

fs::path Experiment::log_of(std::size_t variant) const {
  if (!variants_[variant].log.empty()) return variants_[variant].log;
  return files_ ? files_->log(variants_[variant].name) : "/dev/null";
}

CaseDeadline Experiment::deadline() const {
  if (rules_.patience_s) return CaseDeadline::for_each_wait(*rules_.patience_s);
  // --timeout is for the whole case, of which earlier samples have used some.
  return CaseDeadline(timeout_s(), Clock::now() - to_duration(spent_s_));
}

/// Returns the time of each variant's first step.
std::vector<double> Experiment::start_and_step(std::deque<LiveVariant>& live,
                                               RemoteWorker* parent) {
  std::vector<std::size_t> order(live.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  for (const std::size_t index : order)
    live[index].start(log_of(index), deadline(), can_be_forked(spec(index)) ? parent : nullptr);
  for (const std::size_t index : order) live[index].start_loading();
  // The baseline comes first, so that a case which no variant supports is blamed on it.
  for (LiveVariant& variant : live) variant.finish_loading();
  std::vector<double> step_ms(live.size());
  for (const std::size_t index : order) {
    environments_[index] = live[index].environment();
    step_ms[index] = live[index].take_turn(1).steps_ms.front();
    loaded_[index] = live[index].loaded();
  }
  return step_ms;
}

/// A module that only one variant imports may change how it runs, so that one is not shared.
void Experiment::share_imports(std::deque<LiveVariant>& live) {
  std::vector<std::string> shared;
  bool is_first = true;
  for (std::size_t index = 0; index < live.size(); ++index) {
    if (!can_be_forked(spec(index))) continue;
    const std::vector<std::string> modules = live[index].imports();
    if (std::exchange(is_first, false)) shared = modules;
    const std::set<std::string> own(modules.begin(), modules.end());
    std::erase_if(shared, [&](const std::string& module) { return !own.contains(module); });
  }
  if (forks_) forks_->add_imports(std::move(shared));
}

void Experiment::with_warm_lineup(const RunStore* store,
                                  const std::function<void(std::deque<LiveVariant>&)>& work) {
  Stopwatch watch;
  double forking_s = 0;
  std::deque<LiveVariant> live;
  for (const Variant& variant : variants_) live.emplace_back(variant, *driver_);
  outcome_ = outcome_of([&] {
    if (store != nullptr && !files_) files_ = store->open_case(id_);
    for (std::size_t index = 0; index < live.size(); ++index)
      live[index].prepare(log_of(index), deadline());
    watch = {};  // an export happens once, and is no part of the budget
    const bool is_first = !turns_;
    if (is_first) forks_ = fork_server_for(variants_, rules_);
    RemoteWorker* parent = forks_ ? forks_->parent() : nullptr;
    has_forked_ = has_forked_ || parent != nullptr;
    forking_s = watch.seconds();
    std::vector<double> step_ms = start_and_step(live, parent);
    if (is_first && rules_.compares_outputs) check_outputs(live);
    if (rules_.on_first_step) rules_.on_first_step(live);
    step_ms = warm_up(lineup_of(live), limits_, step_ms);
    if (parent != nullptr && !forks_->knows_imports()) {
      // This lineup's start-up time says nothing of later ones, which import nothing.
      turns_ = plan_turns(limits_, step_ms, 0);
      share_imports(live);
      forking_s = watch.seconds();
    } else if (!std::exchange(is_plan_final_, true)) {
      turns_ = plan_turns(limits_, step_ms, watch.seconds() - forking_s);
      if (rules_.explains) check_budget(watch.seconds() - forking_s, step_ms);
    }
    work(live);
  });
  if (const auto failed = std::ranges::find_if(live, &LiveVariant::has_failed);
      failed != live.end())
    failed_variant_ = failed - live.begin();
  live.clear();
  last_sample_s_ = watch.seconds() - forking_s;
  spent_s_ += watch.seconds();
}

void Experiment::add_sample(const std::vector<std::vector<Series>>& measured) {
  for (const std::string& name : rules_.counted) require_measured(name, measured);
  for (std::size_t variant = 1; variant < variants_.size(); ++variant) {
    for (const std::size_t source : {variant, std::size_t{0}})
      for (const Series& series : measured[source]) track(variant, series);
    for (Tracked& series : tracked_[variant]) {
      const Series* before = find_item(measured.front(), series.name, &Series::name);
      const Series* after = find_item(measured[variant], series.name, &Series::name);
      if (before != nullptr || after != nullptr || series.name != quantity::kAllocated)
        series.contrast.add(before, after);
    }
  }
  ++samples_;
}

/// Allocations seldom vary, so two samples do unless the verdict depends on them.
bool Experiment::wants_allocations() const {
  return has_item(rules_.counted, quantity::kAllocated) || (can_profile_ && samples_ < 2);
}

void Experiment::add_allocations(std::deque<LiveVariant>& live,
                                 std::vector<std::vector<Series>>& measured) {
  std::vector<std::optional<std::int64_t>> bytes;
  if (!attempt_profiling([&] { bytes = mapped(live, &LiveVariant::allocated_bytes); })) return;
  if (has_item(bytes, std::optional<std::int64_t>())) return;
  for (std::size_t variant = 0; variant < live.size(); ++variant) {
    if (!has_item(measured[variant], quantity::kAllocated, &Series::name))
      measured[variant].push_back(allocated_series(bytes[variant].value_or(0)));
  }
}

void Experiment::take_sample(const RunStore* store) {
  with_warm_lineup(store, [&](std::deque<LiveVariant>& live) {
    std::vector<std::vector<Series>> measured = take_turns(lineup_of(live), *turns_, random_);
    if (wants_allocations()) add_allocations(live, measured);
    add_sample(measured);
    if (rules_.on_sample) rules_.on_sample(live, measured);
    for (const LiveVariant& variant : live)
      if (!variant.warning().empty()) warn(variant.warning());
    if (const auto rival = rival_process(); rival && !std::exchange(has_seen_rival_, true))
      warn(rival_warning(*rival));
    // Profiling after the timed turns, and only when it looks needed, costs no fresh processes.
    const bool leans_to_change =
        std::ranges::any_of(tracked_ | std::views::drop(1), [](const std::vector<Tracked>& own) {
          return own.front().contrast.test().leans_to_change();
        });
    if (leans_to_change && (profiles_.empty() || profiles_.front().size() < kEnoughProfiledRounds))
      profile(live);
  });
}

void Experiment::run(const RunStore* store, Progress& progress) {
  while (can_go_on(rules_.budget_s - spent_s_)) {
    progress.update("taking turns", spent_s_ / rules_.budget_s);
    take_sample(store);
  }
}

void Experiment::finish(const RunStore* store) {
  const auto has_changed = [&](std::size_t variant) {
    return is_change(rows(variant).front().verdict);
  };
  if (can_profile_ && profiles_.empty() && !stop_signal() &&
      std::ranges::any_of(std::views::iota(std::size_t{1}, variants_.size()), has_changed)) {
    with_warm_lineup(store, [&](std::deque<LiveVariant>& live) { profile(live); });
    if (outcome_.status != Status::kOk)
      warn("no causes, as profiling failed: " + std::exchange(outcome_, {}).error);
  }
  forks_.reset();
}

/// The timed turns stand without their explanation, so a failure here only ends the profiling.
bool Experiment::attempt_profiling(const std::function<void()>& work) {
  const Outcome outcome = outcome_of(work);
  if (outcome.status == Status::kOk) return true;
  can_profile_ = false;
  profiles_.clear();
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  if (outcome.status != Status::kUnsupported)
    warn("no causes, as profiling failed: " + outcome.error);
  return false;
}

void Experiment::profile(std::deque<LiveVariant>& live) {
  if (!can_profile_) return;
  const int rounds = std::clamp(turns_->rounds / kTimedToProfiledRounds, kFewestProfiledRounds,
                                kMostProfiledRounds);
  const TurnPlan plan{.block = std::min(turns_->block, kMostStepsInProfiledTurn),
                      .rounds = std::min(turns_->rounds, rounds)};
  attempt_profiling([&] { profile_turns(lineup_of(live), plan, random_, profiles_); });
}

void Experiment::check_outputs(std::deque<LiveVariant>& live) {
  const Outputs expected = live.front().outputs({});
  for (LiveVariant& variant : live | std::views::drop(1)) {
    const Outputs actual = variant.outputs({});
    if (expected.tensors.empty() || actual.tensors.empty() ||
        (!is_checkable(expected) && !is_checkable(actual))) {
      if (!rules_.require_same_output) continue;
      throw std::runtime_error("the outputs cannot be checked, as a side reports no finite values");
    }
    const std::optional<std::string> mismatch =
        describe_mismatch(expected, actual, rules_.tolerance);
    if (!mismatch) continue;
    const std::string message = "the two sides' outputs differ: " + *mismatch;
    if (rules_.require_same_output) throw std::runtime_error(message);
    warn(message);
  }
}

void Experiment::check_budget(double setup_s, const std::vector<double>& step_ms) {
  const double sample_s = setup_s + duration_s(*turns_, step_ms);
  if (kFirstCheck * sample_s <= rules_.budget_s) return;
  const bool is_start_slow = setup_s > sample_s / 2;
  warn(fmt::format(
      "a budget of {:g} s is too small for {}: a pair takes {:.1f} s, so expect no verdict on a "
      "small change; give it {:.0f} s{}",
      rules_.budget_s,
      is_start_slow ? fmt::format("processes that take {:.1f} s to start", setup_s)
                    : "steps of " + format_duration(std::ranges::max(step_ms)),
      sample_s, std::ceil(2 * kFirstCheck * sample_s),
      is_start_slow || spec(0).settings.batch_size.value_or(1) == 1 ? "" : ", or a smaller -b"));
}

void Experiment::warn(const std::string& warning) {
  const std::string text = fmt::format("{}: {}", id_, warning);
  if (!has_item(warnings_, text)) print_warning(warnings_.emplace_back(text));
}

std::vector<ComparisonRow> Experiment::rows(std::size_t variant) const {
  std::vector<ComparisonRow> all;
  for (const Tracked& series : tracked_.at(variant)) {
    ComparisonRow& row = all.emplace_back(series.contrast.row());
    row.report_only = !series.counts;
    // Nobody waits for a verdict on a row that is only shown, so it needs no advice.
    if (row.report_only && row.ratio && row.verdict == Verdict::kInconclusive) row.note.clear();
  }
  ComparisonRow& primary = all.front();
  if (is_change(primary.verdict) && !profiles_.empty())
    primary.causes = find_causes_of_turns(profiles_.front(), profiles_[variant],
                                          *primary.treatment - *primary.control);
  if (outcome_.status == Status::kOk) return all;

  const bool is_failure = outcome_.status == Status::kFailed || outcome_.status == Status::kTimeout;
  primary.verdict = is_failure ? Verdict::kFailed : Verdict::kMissing;
  primary.note = fmt::format("{}: {}", to_string(outcome_.status), outcome_.error);
  primary.report_only = outcome_.status == Status::kUnsupported && failed_variant_ == 0U;
  primary.has_control_failed = failed_variant_ == 0U;
  return {primary};
}

BisectAnswer Experiment::answer_for_bisect(std::size_t variant) const {
  BisectAnswer worst = BisectAnswer::kGood;
  for (const Tracked& series : tracked_.at(variant))
    if (series.counts) worst = std::max(worst, series.contrast.test().answer_for_bisect());
  return outcome_.status == Status::kOk ? worst : BisectAnswer::kSkip;
}

}  // namespace userbench
