#include "studies/ab/ab.hpp"

#include "analysis/compare/differences.hpp"
#include "analysis/compare/judge.hpp"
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
#include "studies/experiment/experiment.hpp"

namespace userbench {
namespace {

constexpr double kDefaultSoughtRegression = 0.1;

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

/// A policy written for `compare` may limit a series that `ab` only shows.
std::vector<std::string> uncounted_limit_notes(std::span<const ComparisonRow> rows,
                                               const Policy& policy) {
  std::vector<std::string> notes;
  for (const ComparisonRow& row : rows.subspan(1)) {
    const auto names_it = [&](const auto& limit) { return glob_names(limit.glob, row.metric); };
    if (row.report_only && std::ranges::any_of(policy.limits, names_it)) {
      notes.push_back(fmt::format("The policy's limit on {} counts only with --metrics {}.",
                                  row.metric, row.metric.substr(row.info.case_id.size() + 1)));
    }
  }
  return notes;
}

/// More allocations cost more than the steadied heap shows.
std::vector<std::string> allocation_notes(std::span<const ComparisonRow> rows,
                                          const CaseSpec& spec) {
  const auto allocates_more = [](const ComparisonRow& row) {
    return row.info.quantity == quantity::kAllocated && row.verdict == Verdict::kRegressed;
  };
  if (!spec.layout.steadies_heap || rows.front().verdict == Verdict::kRegressed ||
      std::ranges::none_of(rows, allocates_more))
    return {};
  return {spec.id() +
          ": the treatment allocates more, which may cost time that only --no-steady-heap shows"};
}

std::vector<std::string> describe_method(const std::deque<Experiment>& experiments,
                                         const Checkout* control) {
  std::vector<std::string> method;
  if (control != nullptr && !control->borrowed().empty()) {
    method.push_back(
        fmt::format("The control had the working tree's untracked files: {}.",
                    list_briefly({control->borrowed().begin(), control->borrowed().end()})));
  }
  if (std::ranges::any_of(experiments, &Experiment::samples) &&
      experiments.front().spec(kControl).layout.steadies_heap) {
    const bool is_pooled = !experiments.front().spec(kControl).settings.allocator.empty();
    method.push_back(fmt::format(
        "To cut noise, both sides reused the memory that they freed{} and asked for huge pages. "
        "Their times can therefore be below those of 'run'; --no-steady-heap turns that off.",
        is_pooled ? ", through the tensor pool," : ""));
  }
  if (std::ranges::any_of(experiments, &Experiment::has_forked))
    method.emplace_back(
        "Python processes were forked after their imports; --no-fork starts each anew.");
  return method;
}

/// Runs an experiment for each case that both sides have, and makes one comparison of them.
class AbRun {
 public:
  AbRun(const AbPlan& plan, Driver& driver) : plan_(plan), driver_(driver) {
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
      share_total_budget(store);
      return;
    }
    for (std::size_t index = 0; index < experiments_.size() && !stop_signal(); ++index) {
      Experiment& experiment = experiments_[index];
      Progress progress(std::string(trim(plan_.title + ' ' + experiment.id())), index + 1,
                        experiments_.size());
      experiment.run(&store, progress);
      close(experiment, store);
      const ComparisonRow row = experiment.rows().front();
      progress.finish(fmt::format(
          "{}{} after {}", row.ratio ? format_change(*row.ratio) + ", " : "",
          describe_answer(experiment, row), format_count(experiment.samples(), "pair")));
    }
  }

  [[nodiscard]] Comparison comparison() const {
    Comparison result{
        .control = summarize(kControl),
        .treatment = summarize(kTreatment),
        .notes = plan_.notes,
        .method = describe_method(experiments_, plan_.sides[kControl].checkout.get())};
    if (std::ranges::any_of(experiments_, [](const Experiment& experiment) {
          return !experiment.environment(kTreatment).empty();
        })) {
      result.differences =
          environment_differences(result.control.environment, result.treatment.environment);
    }
    CaseDifferences differences;
    for (const Experiment& experiment : experiments_) {
      if (const auto ending = closed_.find(&experiment); ending != closed_.end())
        differences.add(experiment.id(), ending->second.control, ending->second.treatment);
    }
    result.differences += differences.all();
    const bool any_ran = std::ranges::any_of(experiments_, &Experiment::samples);
    for (const Experiment& experiment : experiments_) {
      // A case is judged once, at its end; until then it must not look like an answer.
      std::vector<ComparisonRow> rows =
          closed_.contains(&experiment)
              ? experiment.rows()
              : std::vector{missing_row(experiment.id(), "never finished")};
      add_throughput_note(rows.front(), experiment);
      result.notes += uncounted_limit_notes(rows, plan_.policy);
      result.notes += allocation_notes(rows, experiment.spec(kTreatment));
      if (closed_.contains(&experiment)) result.notes += closed_.at(&experiment).notes;
      // An unsupported case is no failure, unless none ran.
      if (!any_ran) rows.front().report_only = false;
      std::ranges::move(rows, std::back_inserter(result.rows));
      result.notes += experiment.warnings();
    }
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
    std::vector<std::string> notes;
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
    experiments_.emplace_back(
        std::vector<Variant>{{kSideNames[kControl], *control},
                             {kSideNames[kTreatment], *treatment}},
        driver_,
        ExperimentRules{.threshold =
                            [this, fallback](const ComparisonRow& row) {
                              return plan_.policy.threshold_for(row).value_or(fallback);
                            },
                        .bisect = plan_.bisect,
                        .counted = plan_.counted,
                        .alpha = kSuiteAlpha / paired_cases,
                        .budget_s = plan_.total_budget_s ? *plan_.total_budget_s / paired_cases
                                                         : std::max(control->pacing.budget_s,
                                                                    treatment->pacing.budget_s),
                        .compares_outputs = plan_.compares_outputs,
                        .require_same_output = plan_.require_same_output,
                        .explains = plan_.explains,
                        .may_fork = plan_.may_fork,
                        .forks = plan_.forks});
  }

  /// The next pair goes to the open case that has had the least time, so what decided cases leave
  /// over flows to the others.
  void share_total_budget(RunStore& store) {
    Progress progress(format_count(experiments_.size(), "case"), 1, 1);
    std::vector<Experiment*> open =
        mapped(experiments_, [&](Experiment& experiment) { return &experiment; });
    while (!open.empty()) {
      double spent_s = 0;
      for (const Experiment& experiment : experiments_) spent_s += experiment.spent_s();
      Experiment& next = **std::ranges::min_element(open, {}, &Experiment::spent_s);
      const bool goes_on = next.can_go_on(*plan_.total_budget_s - spent_s);
      if (goes_on) {
        progress.update("taking turns", spent_s / *plan_.total_budget_s);
        next.take_sample(&store);
      }
      if (!goes_on || next.is_over()) {
        close(next, store);
        std::erase(open, &next);
      }
    }
    progress.finish(to_string(comparison().verdict()));
  }

  void close(Experiment& experiment, RunStore& store) {
    experiment.finish(&store);
    CodeCheck code = check_loaded_code(experiment, plan_);
    if (code.warning) code.notes.push_back(*code.warning);
    for (std::string& note : code.notes) note = fmt::format("{}: {}", experiment.id(), note);
    if (code.warning && plan_.warns_of_same_code) print_warning(code.notes.back());
    closed_[&experiment] = {experiment.facts(kControl), experiment.facts(kTreatment), code.notes};
    store.save(versioned_document(comparison()));
  }

  [[nodiscard]] SideSummary summarize(std::size_t side) const {
    const AbSide& own = plan_.sides.at(side);
    std::vector<std::string> source;
    if (own.checkout && !own.checkout->commit().empty()) {
      source.push_back("commit " + short_hash(own.checkout->commit()));
    } else if (plan_.sides[kControl].checkout) {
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
