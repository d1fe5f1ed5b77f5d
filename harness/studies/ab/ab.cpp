#include "studies/ab/ab.hpp"

#include "analysis/compare/differences.hpp"
#include "analysis/compare/judge.hpp"
#include "analysis/compare/limits.hpp"
#include "analysis/compare/side_notes.hpp"
#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "present/comparison/wording.hpp"
#include "results/documents.hpp"
#include "results/new_run.hpp"
#include "run/progress.hpp"
#include "studies/ab/loaded_code.hpp"
#include "studies/ab/wrong_code.hpp"
#include "studies/experiment/experiment.hpp"

namespace userbench {
namespace {

constexpr double kDefaultSoughtRegression = 0.1;

/// Returns the first of the counted rows whose verdict is the case's.
ComparisonRow most_pressing(const std::vector<ComparisonRow>& rows) {
  return *std::ranges::max_element(
      rows, {}, [](const ComparisonRow& row) { return std::pair(row.counts(), row.verdict); });
}

/// More instances make slower steps, and may yet do more of them.
void add_throughput_note(ComparisonRow& row, const Experiment& experiment) {
  const auto instances = [&](std::size_t side) {
    return std::max(1.0, static_cast<double>(experiment.spec(side).layout.instances.size()));
  };
  const double more = instances(kTreatment) / instances(kControl);
  if (more == 1 || !row.ratio || !row.interval || experiment.outcome().status != Status::kOk)
    return;
  row.note += fmt::format(
      "{}the verdict is on latency; with {:g} instances against {:g}, the treatment does {:.2f}x "
      "the steps a second ({:.2f} to {:.2f})",
      row.note.empty() ? "" : "; ", instances(kTreatment), instances(kControl), more / *row.ratio,
      more / row.interval->high, more / row.interval->low);
}

bool rests_on_steady_heap(const Experiment& experiment) {
  return experiment.tally().heap() == Heap::kSteady;
}

/// What git ignores may be private, and a comparison is often published.
std::string describe_borrowed(const Workspace* control) {
  if (control == nullptr) return "";
  const std::vector<std::string> names = control->repository().without_ignored(
      {control->borrowed().begin(), control->borrowed().end()});
  return names.empty() ? ""
                       : fmt::format("The control had the working tree's untracked files: {}.",
                                     list_briefly(names));
}

std::vector<std::string> describe_method(const std::deque<Experiment>& experiments) {
  std::vector<std::string> method;
  const auto add = [&](const std::string& sentence) {
    if (!sentence.empty() && !has_item(method, sentence)) method.push_back(sentence);
  };
  for (const Experiment& experiment : experiments) {
    if (rests_on_steady_heap(experiment)) {
      const bool is_pooled =
          field<std::string>(experiment.environment(kControl), "allocator") == "pool";
      add(
          fmt::format("To cut noise, both sides reused the memory that they freed{}, so their "
                      "times can be below those of 'run'. The ordinary heap showed no larger "
                      "cost; --no-steady-heap uses only that.",
                      is_pooled ? ", through the tensor pool" : ""));
    }
    add(experiment.starter().method());
  }
  return method;
}

std::vector<std::string> describe_unchecked(const std::deque<Experiment>& experiments) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Experiment& experiment : experiments) {
    if (const auto& check = experiment.output_check();
        check && check->sameness == Sameness::kUnchecked)
      by_reason[check->reason].push_back(experiment.id());
  }
  return mapped(by_reason, [](const auto& group) {
    return fmt::format("The outputs of {} are unchecked: {}.", list_briefly(group.second),
                       group.first);
  });
}

/// Runs an experiment for each case that both sides have, and makes one comparison of them.
class AbRun {
 public:
  AbRun(const AbPlan& plan, Driver& driver)
      : plan_(plan),
        driver_(driver),
        wrong_code_(plan),
        borrowed_(describe_borrowed(plan.sides[kControl].workspace.get())) {
    const std::vector<CasePairing> pairings = pair_cases(plan);
    const auto paired = std::ranges::count_if(pairings, [](const CasePairing& cases) {
      return cases[kControl] != nullptr && cases[kTreatment] != nullptr;
    });
    for (const CasePairing& cases : pairings) add_case(cases, static_cast<double>(paired));
    for (const std::size_t side : kSides)
      environments_.at(side) = describe_new_run(plan.sides.at(side).plan.labels);
  }

  [[nodiscard]] RunStore open_store(const Destination& destination) const {
    return {destination,
            {.suite = "ab", .prefix = "comparison"},
            [&](const std::string& /*folder*/) { return versioned_document(comparison()); }};
  }

  void measure(RunStore& store) {
    if (plan_.total_budget_s) {
      share_total_budget(store, *plan_.total_budget_s);
      return;
    }
    for (std::size_t index = 0; index < experiments_.size() && !stop_signal(); ++index) {
      Experiment& experiment = experiments_[index];
      Progress progress(std::string(trim(plan_.title + ' ' + experiment.id())), index + 1,
                        experiments_.size());
      experiment.run(&store, &progress);
      close(experiment, store);
      const ComparisonRow row = most_pressing(closed_.at(&experiment).rows);
      progress.finish(fmt::format(
          "{}{} after {}", row.ratio ? format_change(*row.ratio) + ", " : "",
          describe_answer(experiment, row), format_count(experiment.samples(), "pair")));
    }
  }

  [[nodiscard]] Comparison comparison() const {
    Comparison result{.control = summarize(kControl),
                      .treatment = summarize(kTreatment),
                      .notes = plan_.notes,
                      .method = describe_method(experiments_)};
    if (std::ranges::any_of(experiments_, [](const Experiment& experiment) {
          return !experiment.environment(kTreatment).empty();
        })) {
      result.differences =
          environment_differences(result.control.environment, result.treatment.environment);
      // Comparing uncommitted changes is the very purpose here.
      std::erase_if(result.differences, [](const Difference& own) { return own.field == "dirty"; });
    }
    CaseDifferences differences;
    for (const Experiment& experiment : experiments_) {
      if (const auto ending = closed_.find(&experiment); ending != closed_.end())
        differences.add(experiment.id(), ending->second.control, ending->second.treatment);
    }
    result.differences += differences.all();
    const bool any_ran = std::ranges::any_of(
        experiments_, [](const Experiment& experiment) { return experiment.samples() > 0; });
    SideNotes remarks;
    for (const Experiment& experiment : experiments_) {
      // A case is judged once, at its end; until then it must not look like an answer.
      const auto ending = closed_.find(&experiment);
      std::vector<ComparisonRow> rows =
          ending != closed_.end() ? ending->second.rows
                                  : std::vector{missing_row(experiment.id(), "never finished")};
      add_throughput_note(rows.front(), experiment);
      if (ending != closed_.end()) {
        result.notes += ending->second.notes;
        remarks.add(experiment.id(), ending->second.remarks[kControl],
                    ending->second.remarks[kTreatment]);
      }
      // An unsupported case is no failure, unless none ran.
      if (!any_ran) rows.front().report_only = false;
      std::ranges::move(rows, std::back_inserter(result.rows));
      for (const std::string& warning : experiment.warnings())
        result.notes.push_back(fmt::format("{}: {}", experiment.id(), warning));
    }
    result.notes += remarks.all();
    result.notes += describe_unchecked(experiments_);
    if (!borrowed_.empty()) result.notes.push_back(borrowed_);
    result.rows += unpaired_rows_;
    plan_.policy.enforce(result);
    return result;
  }

  [[nodiscard]] int bisect_status(const Comparison& result) const {
    std::set<std::string> good;
    for (const Experiment& experiment : experiments_)
      if (experiment.answer_for_bisect() == BisectAnswer::kGood) good.insert(experiment.id());
    int status = kExitOk;
    for (const ComparisonRow& row : result.rows) {
      if (row.report_only || row.verdict == Verdict::kNew) continue;
      if (row.verdict == Verdict::kRegressed) return kExitRegressed;
      if (!good.contains(row.info.case_id)) status = kExitSkipCommit;
    }
    return status;
  }

 private:
  /// What was known of a case when its experiment ended. Its files may change later.
  struct Ending {
    Fields control;
    Fields treatment;
    std::vector<ComparisonRow> rows;
    std::vector<std::string> notes;
    std::array<std::vector<std::string>, 2> remarks;
  };

  [[nodiscard]] std::string_view describe_answer(const Experiment& experiment,
                                                 const ComparisonRow& row) const {
    const bool is_good = plan_.bisect && experiment.answer_for_bisect() == BisectAnswer::kGood;
    return is_good ? "not the regression sought" : to_string(row.verdict);
  }

  [[nodiscard]] ComparisonRow missing_row(const std::string& id, const std::string& why) const {
    ComparisonRow row =
        unmeasured_row(id, driver_.primary_of(plan_.sides[kControl].plan.cases.front()));
    row.note = why;
    return row;
  }

  void add_case(const CasePairing& cases, double paired_cases) {
    const auto [control, treatment] = cases;
    if (control == nullptr || treatment == nullptr) {
      ComparisonRow& row = unpaired_rows_.emplace_back(missing_row(
          (treatment == nullptr ? control : treatment)->id(), "on one side only, so not measured"));
      if (control == nullptr) row.verdict = Verdict::kNew;
      row.left_out = true;
      return;
    }

    const double fallback =
        plan_.bisect ? kDefaultSoughtRegression : default_threshold(Basis::kPaired);
    const double budget_s = plan_.total_budget_s
                                ? *plan_.total_budget_s / paired_cases
                                : std::max(control->pacing.budget_s, treatment->pacing.budget_s);
    const std::string case_id = treatment->id();
    const auto is_limited = [&](std::string_view name) {
      return plan_.policy.has_limit_on(fmt::format("{}_{}", case_id, name));
    };
    // A limit is on the figure that the user's program has, and a steady heap would flatter that.
    const bool has_limit = is_limited(driver_.primary_of(*treatment).name) ||
                           std::ranges::any_of(metric_kinds(), is_limited, &MetricKind::name);
    experiments_.emplace_back(
        std::vector<Variant>{{kSideNames[kControl], *control},
                             {kSideNames[kTreatment], *treatment}},
        driver_,
        ExperimentRules{
            .question = plan_.bisect ? Question::Kind::kBisect : Question::Kind::kChange,
            .threshold =
                [this, fallback](const ComparisonRow& row) {
                  return plan_.policy.threshold_for(row).value_or(fallback);
                },
            .counted = plan_.counted,
            .follows = plan_.follows,
            .shows_throughput = is_limited(quantity::kThroughput),
            .alpha = kSuiteAlpha / paired_cases,
            .is_rough = plan_.is_rough,
            .budget = Budget::of(budget_s, plan_.may_extend),
            .may_steady_heap = plan_.may_steady_heap && !has_limit && !plan_.is_rough,
            .doubts_page_faults = !plan_.is_rough,
            .outputs = plan_.outputs,
            .explains = plan_.explains,
            .blocks = plan_.blocks,
            .forking = plan_.forking,
            .vet =
                [this, cases](std::size_t side, const ProcessFacts& facts) {
                  if (plan_.sides.at(side).workspace) wrong_code_.vet(side, *cases.at(side), facts);
                }});
  }

  void share_total_budget(RunStore& store, double budget_s) {
    Progress progress(format_count(experiments_.size(), "case"), 1, 1);
    Experiment::run_together(
        mapped(experiments_, [](Experiment& experiment) { return &experiment; }), budget_s, &store,
        &progress, [&](Experiment& experiment) { close(experiment, store); });
    progress.finish(to_string(comparison().verdict()));
  }

  void close(Experiment& experiment, RunStore& store) {
    CodeCheck code = check_loaded_code(experiment, plan_);
    if (code.warning) code.notes.push_back(*code.warning);
    for (std::string& note : code.notes) note = fmt::format("{}: {}", experiment.id(), note);
    if (code.warning && plan_.warns_of_same_code) print_warning(code.notes.back());
    closed_[&experiment] = {experiment.facts(kControl),
                            experiment.facts(kTreatment),
                            experiment.rows(),
                            code.notes,
                            {experiment.remarks(kControl), experiment.remarks(kTreatment)}};
    store.save(versioned_document(comparison()));
  }

  [[nodiscard]] SideSummary summarize(std::size_t side) const {
    const AbSide& own = plan_.sides.at(side);
    std::vector<std::string> source;
    if (own.workspace && !own.workspace->commit().empty()) {
      source.push_back("commit " + short_hash(own.workspace->commit()));
    } else if (plan_.sides[kControl].workspace) {
      source.emplace_back("the working tree");
    }
    if (!own.flags.empty()) source.push_back(own.flags);
    SideSummary summary{own.label, source.empty() ? "no flags of its own" : join(source, ", "),
                        environments_.at(side)};
    for (const Experiment& experiment : experiments_)
      summary.environment.insert(experiment.environment(side).begin(),
                                 experiment.environment(side).end());
    for (const auto& [key, value] : own.plan.tags) summary.environment["tag." + key] = value;
    return summary;
  }

  const AbPlan& plan_;
  Driver& driver_;
  WrongCodeCheck wrong_code_;
  std::string borrowed_;
  std::array<Fields, 2> environments_;
  std::deque<Experiment> experiments_;
  std::map<const Experiment*, Ending> closed_;
  std::vector<ComparisonRow> unpaired_rows_;
};

}  // namespace

std::vector<CasePairing> pair_cases(const AbPlan& plan) {
  const std::vector<CaseSpec>& control = plan.sides[kControl].plan.cases;
  const std::vector<CaseSpec>& treatment = plan.sides[kTreatment].plan.cases;
  if (control.size() == 1 && treatment.size() == 1) return {{control.data(), treatment.data()}};
  std::map<std::string, const CaseSpec*> unpaired;
  for (const CaseSpec& spec : control) unpaired[spec.id()] = &spec;
  std::vector<CasePairing> pairings;
  pairings.reserve(treatment.size());
  for (const CaseSpec& spec : treatment) {
    const auto found = unpaired.extract(spec.id());
    pairings.push_back({found ? found.mapped() : nullptr, &spec});
  }
  if (unpaired.size() == control.size()) {
    throw InputError(
        "the sides have no case id in common, such as '{}' and '{}'; give each side one case, or "
        "the same ids",
        control.front().id(), treatment.front().id());
  }
  for (const CaseSpec& spec : control)
    if (unpaired.contains(spec.id())) pairings.push_back({&spec, nullptr});
  return pairings;
}

Comparison measure_ab(const AbPlan& plan, Driver& driver, const Destination& destination) {
  AbRun run(plan, driver);
  RunStore store = run.open_store(destination);
  run.measure(store);
  return run.comparison();
}

int run_ab(const AbPlan& plan, Driver& driver,
           const std::function<std::string(const Comparison&)>& render) {
  catch_stop_signals();
  announce_measuring();
  AbRun run(plan, driver);
  RunStore store = run.open_store(plan.sides[kTreatment].plan.destination);
  for (const std::string& note : plan.notes) print_note(note);
  run.measure(store);

  const Comparison result = run.comparison();
  const bool delivered = store.deliver(render(result), versioned_document(result));
  print_note("Comparison: " + store.summary_path().string());
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  // Only now is it known which series another program's worker measures.
  Coverage coverage{.is_narrowed = plan.is_narrowed};
  coverage.add(result);
  require_limits_apply(plan.policy, coverage);
  if (plan.bisect) {
    const int status = run.bisect_status(result);
    print_note(status == kExitSkipCommit
                   ? "For git bisect: skip"
                   : fmt::format("For git bisect: {}", status == kExitOk ? "good" : "bad"));
    return status;
  }
  return delivered ? result.exit_status(plan.policy.strict) : kExitCaseFailed;
}

}  // namespace userbench
