#include "studies/ab/ab.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "analysis/compare/differences.hpp"
#include "analysis/compare/judge.hpp"
#include "base/errors.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "present/comparison/document.hpp"
#include "run/options/run_options.hpp"
#include "run/progress.hpp"
#include "run/run_record.hpp"
#include "studies/experiment/trial.hpp"

namespace userbench {
namespace {

constexpr double kDefaultSoughtRegression = 0.1;

Fields facts_of(const PlannedCase& planned) {
  Fields facts = planned.load.settings;
  facts["workload"] = planned.workload;
  return facts;
}

class Experiment {
 public:
  explicit Experiment(const AbPlan& plan) : plan_(plan) {
    const std::vector<CasePairing> pairings = pair_cases(plan);
    const auto paired = std::ranges::count_if(pairings, [](const CasePairing& cases) {
      return cases[0] != nullptr && cases[1] != nullptr;
    });
    for (const CasePairing& cases : pairings) add_case(cases, static_cast<double>(paired));
    for (const std::size_t side : kSides)
      environments_.at(side) = describe_run(plan.sides.at(side).plan);
  }

  void measure(RunStore& store) {
    if (plan_.total_budget_s) {
      share_total_budget(store);
      return;
    }
    for (std::size_t index = 0; index < trials_.size() && !stop_signal(); ++index) {
      Trial& trial = trials_[index];
      Progress progress(trial.id(), index + 1, trials_.size());
      while (trial.can_go_on(trial.budget_s() - trial.spent_s())) {
        progress.update("taking turns", trial.spent_s() / trial.budget_s());
        trial.run_pair(store);
      }
      close(trial, store);
      progress.finish(fmt::format("{} after {}", to_string(trial.row().verdict),
                                  format_count(trial.pairs(), "pair")));
    }
  }

  [[nodiscard]] Comparison comparison() const {
    Comparison result{
        .control = summarize(kControl), .treatment = summarize(kTreatment), .notes = plan_.notes};
    if (std::ranges::any_of(
            trials_, [](const Trial& trial) { return !trial.environment(kTreatment).empty(); })) {
      result.differences =
          environment_differences(result.control.environment, result.treatment.environment);
    }
    std::ranges::copy(case_differences_, std::back_inserter(result.differences));
    const bool any_ran =
        std::ranges::any_of(trials_, [](const Trial& trial) { return trial.pairs() > 0; });
    for (const Trial& trial : trials_) {
      // A case is judged once, at its end; until then it must not look like an answer.
      result.rows.push_back(std::ranges::count(closed_, &trial) > 0 ? trial.row()
                                                                    : unfinished_row(trial.id()));
      // An unsupported case is no failure, unless none ran.
      if (!any_ran) result.rows.back().report_only = false;
      std::ranges::copy(trial.warnings(), std::back_inserter(result.notes));
    }
    std::ranges::copy(unpaired_rows_, std::back_inserter(result.rows));
    plan_.policy.enforce(result);
    return result;
  }

  [[nodiscard]] int bisect_status(const Comparison& result) const {
    if (std::ranges::any_of(result.rows, [](const ComparisonRow& row) {
          return !row.report_only && row.verdict == Verdict::kRegressed;
        })) {
      return kExitRegressed;
    }
    for (std::size_t index = 0; index < result.rows.size(); ++index) {
      const ComparisonRow& row = result.rows[index];
      const bool is_good = index < trials_.size()
                               ? trials_[index].answer_for_bisect() == BisectAnswer::kGood
                               : row.verdict == Verdict::kNew;
      if (!is_good && !row.report_only) return kExitSkipCommit;
    }
    return kExitOk;
  }

 private:
  static ComparisonRow unfinished_row(const std::string& id) {
    ComparisonRow row = latency_row(id);
    row.verdict = Verdict::kMissing;
    row.note = "never finished";
    return row;
  }

  void add_case(const CasePairing& cases, double paired_cases) {
    const auto [control, treatment] = cases;
    ComparisonRow row = latency_row(treatment == nullptr ? control->id : treatment->id);
    if (control == nullptr || treatment == nullptr) {
      row.verdict = control == nullptr ? Verdict::kNew : Verdict::kMissing;
      row.note = "on one side only, so not measured";
      row.left_out = true;
      unpaired_rows_.push_back(row);
      return;
    }
    add_case_differences(case_differences_, treatment->id, facts_of(*control),
                         facts_of(*treatment));
    const double fallback =
        plan_.bisect ? kDefaultSoughtRegression : default_threshold(Basis::kPaired);
    const double budget_s = plan_.total_budget_s
                                ? *plan_.total_budget_s / paired_cases
                                : std::max(control->pacing.budget_s, treatment->pacing.budget_s);
    trials_.emplace_back(
        row,
        BothSides<Variant>{{{plan_.sides[kControl].plan.worker, *control},
                            {plan_.sides[kTreatment].plan.worker, *treatment}}},
        TrialRules{{plan_.policy.threshold_for(row).value_or(fallback), plan_.bisect},
                   kSuiteAlpha / paired_cases,
                   budget_s,
                   plan_.require_same_output});
  }

  /// The next pair goes to the open case that has had the least, so what decided cases leave over
  /// flows to the others.
  void share_total_budget(RunStore& store) {
    Progress progress(format_count(trials_.size(), "case"), 1, 1);
    std::vector<Trial*> open;
    open.reserve(trials_.size());
    for (Trial& trial : trials_) open.push_back(&trial);
    while (!open.empty()) {
      double spent_s = 0;
      for (const Trial& trial : trials_) spent_s += trial.spent_s();
      Trial& next = **std::ranges::min_element(open, {}, &Trial::spent_s);
      const bool goes_on = next.can_go_on(*plan_.total_budget_s - spent_s);
      if (goes_on) {
        progress.update("taking turns", spent_s / *plan_.total_budget_s);
        next.run_pair(store);
      }
      if (!goes_on || next.is_over()) {
        close(next, store);
        std::erase(open, &next);
      }
    }
    progress.finish(to_string(comparison().verdict()));
  }

  void close(Trial& trial, RunStore& store) {
    if (!stop_signal()) trial.explain(store);
    closed_.push_back(&trial);
    store.save(comparison_document(comparison()));
  }

  [[nodiscard]] SideSummary summarize(std::size_t side) const {
    const AbSide& own = plan_.sides.at(side);
    SideSummary summary{own.label, own.flags.empty() ? "no flags of its own" : own.flags,
                        environments_.at(side)};
    for (const Trial& trial : trials_)
      summary.environment.insert(trial.environment(side).begin(), trial.environment(side).end());
    for (const auto& [key, value] : own.plan.tags) summary.environment["tag." + key] = value;
    return summary;
  }

  const AbPlan& plan_;
  BothSides<Fields> environments_;
  std::deque<Trial> trials_;
  std::vector<const Trial*> closed_;
  std::vector<ComparisonRow> unpaired_rows_;
  std::vector<Difference> case_differences_;
};

}  // namespace

std::vector<CasePairing> pair_cases(const AbPlan& plan) {
  const std::vector<PlannedCase>& control = plan.sides[kControl].plan.cases;
  const std::vector<PlannedCase>& treatment = plan.sides[kTreatment].plan.cases;
  if (control.size() == 1 && treatment.size() == 1) return {{control.data(), treatment.data()}};
  const auto find = [](const std::vector<PlannedCase>& cases,
                       const std::string& id) -> const PlannedCase* {
    const auto found = std::ranges::find(cases, id, &PlannedCase::id);
    return found == cases.end() ? nullptr : &*found;
  };
  std::vector<CasePairing> pairings;
  pairings.reserve(treatment.size());
  for (const PlannedCase& planned : treatment)
    pairings.push_back({find(control, planned.id), &planned});
  if (std::ranges::none_of(pairings,
                           [](const CasePairing& cases) { return cases[kControl] != nullptr; })) {
    throw InputError(
        fmt::format("the sides have no case id in common, such as '{}' and '{}'; give each side "
                    "one case, or the same ids",
                    control.front().id, treatment.front().id));
  }
  for (const PlannedCase& planned : control) {
    if (find(treatment, planned.id) == nullptr) pairings.push_back({&planned, nullptr});
  }
  return pairings;
}

void pin_threads(BothSides<WorkerProgram*> workers) {
  Variables given = environment_variables();
  for (const WorkerProgram* worker : workers)
    given.insert(worker->variables.begin(), worker->variables.end());
  for (WorkerProgram* worker : workers) worker->variables.merge(thread_binding_variables(given));
}

int run_ab(const AbPlan& plan, const std::function<std::string(const Comparison&)>& render) {
  catch_stop_signals();
  announce_measuring();
  Experiment experiment(plan);
  RunStore store(
      plan.sides[kTreatment].plan.destination, {.suite = "ab", .prefix = "comparison"},
      [&](const std::string& /*folder*/) { return comparison_document(experiment.comparison()); });
  for (const std::string& note : plan.notes) print_note(note);
  experiment.measure(store);

  const Comparison result = experiment.comparison();
  const bool delivered = store.deliver(render(result), comparison_document(result));
  print_note("Comparison: " + store.summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  if (plan.bisect) {
    const int status = experiment.bisect_status(result);
    print_note(status == kExitSkipCommit
                   ? "For git bisect: skip"
                   : fmt::format("For git bisect: {}", status == kExitOk ? "good" : "bad"));
    return status;
  }
  return delivered ? result.exit_status(plan.policy.strict) : kExitCaseFailed;
}

}  // namespace userbench
