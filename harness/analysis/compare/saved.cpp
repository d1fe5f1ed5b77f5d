#include "analysis/compare/saved.hpp"

#include "analysis/compare/differences.hpp"
#include "analysis/compare/metric_rows.hpp"
#include "analysis/compare/saved_causes.hpp"
#include "analysis/compare/side_notes.hpp"
#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

SideSummary summarize(const SavedSide& side) {
  std::vector<const Fields*> environments =
      mapped(side.runs, [&](const SavedRun& run) { return &run.result.environment; });
  const bool picked_one = side.runs.size() == 1 && side.runs.front().file != side.label;
  return {side.label,
          picked_one ? side.runs.front().file.string() : format_count(side.runs.size(), "run"),
          merge_facts(environments)};
}

std::map<const SavedRun*, double> order_in_time(const SavedSide& control,
                                                const SavedSide& treatment) {
  std::vector<const SavedRun*> runs;
  for (const SavedSide* side : {&control, &treatment})
    for (const SavedRun& run : side->runs) runs.push_back(&run);
  std::ranges::stable_sort(runs, {}, &SavedRun::time);
  std::map<const SavedRun*, double> order;
  for (const SavedRun* run : runs) order.emplace(run, static_cast<double>(order.size()));
  return order;
}

Fields facts_of(const CaseSeries& series) {
  std::vector<Fields> facts;
  for (const CaseResult* run : series.runs) {
    Fields& own = facts.emplace_back(run->settings.saved());
    if (!run->workload.empty()) own["workload"] = run->workload;
  }
  return merge_facts(mapped(facts, [&](const Fields& own) { return &own; }));
}

bool ran(const CaseSeries* series) {
  return series != nullptr && has_item(series->runs, Status::kOk, &CaseResult::status);
}

bool runs_now(const CaseSeries* series) {
  return series != nullptr && series->latest().status == Status::kOk;
}

bool is_failure(const CaseResult* run) {
  return run->status == Status::kFailed || run->status == Status::kTimeout;
}

bool ever_failed(const CaseSeries* series) {
  return series != nullptr && std::ranges::any_of(series->runs, is_failure);
}

std::string status_of(const CaseResult& run) {
  return fmt::format("{}{}{}", to_string(run.status), run.error.empty() ? "" : ": ", run.error);
}

/// Returns the verdict and note for every row of a case that cannot be compared.
ComparisonRow judge_absence(const CaseMatch& match) {
  if (ever_failed(match.treatment)) {
    const std::vector<const CaseResult*>& runs = match.treatment->runs;
    std::string note = status_of(**std::ranges::find_if(runs, is_failure));
    if (runs.size() > 1)
      note +=
          fmt::format(" (in {} of {} runs)", std::ranges::count_if(runs, is_failure), runs.size());
    return {.verdict = Verdict::kFailed,
            .note = ever_failed(match.control) ? note + "; the control failed too" : note};
  }
  if (runs_now(match.treatment)) {
    return {.verdict = Verdict::kNew,
            .note = match.control == nullptr
                        ? ""
                        : "the control is " + status_of(match.control->latest())};
  }
  if (match.treatment == nullptr) {
    return {.verdict = Verdict::kMissing,
            .note = "not in the treatment; --subset, or 'removed' in a policy, accepts that",
            .report_only = match.control->latest().status == Status::kUnsupported,
            .left_out = true};
  }
  const CaseResult& latest = match.treatment->latest();
  if (latest.status != Status::kUnsupported)
    return {.verdict = Verdict::kMissing, .note = "never finished: " + status_of(latest)};
  return {
      .verdict = Verdict::kMissing, .note = status_of(latest), .report_only = !ran(match.control)};
}

std::vector<ComparisonRow> rows_of_absence(const CaseMatch& match) {
  const ComparisonRow judged = judge_absence(match);
  const bool from_control = ran(match.control) || match.treatment == nullptr;
  const CaseSeries& named = from_control ? *match.control : *match.treatment;
  std::vector<ComparisonRow> rows;
  rows.reserve(named.metrics.size());
  for (const MetricSeries& series : named.metrics) {
    rows.push_back(describe_metric(
        series, from_control ? &ComparisonRow::control : &ComparisonRow::treatment));
  }
  if (rows.empty())
    rows.push_back({.metric = named.latest().id, .info = {.case_id = named.latest().id}});
  for (ComparisonRow& row : rows) {
    row.verdict = judged.verdict;
    row.note = judged.note;
    row.report_only = judged.report_only;
    row.left_out = judged.left_out;
    row.derived = &row != &rows.front();
  }
  return rows;
}

/// Only the treatment as it now is gets judged. A case's runs under earlier settings are dropped.
/// TorchBench leaves out a model that crashed, so one that its newest run lacks has gone.
std::vector<CaseSeries> current_series(const SavedSide& treatment, bool subset) {
  const std::vector<CaseSeries> all = series_by_case(treatment.runs);
  std::map<std::string_view, std::size_t> last_run_of_id;
  for (const CaseSeries& series : all) {
    std::size_t& last = last_run_of_id[series.latest().id];
    last = std::max(last, series.last_run);
  }
  std::vector<CaseSeries> current;
  std::ranges::copy_if(all, std::back_inserter(current), [&](const CaseSeries& series) {
    const Result& own = treatment.runs[series.last_run].result;
    const bool has_gone = own.producer == Producer::kTorchBench && !subset &&
                          series.last_run + 1 < treatment.runs.size() &&
                          own.name == treatment.runs.back().result.name;
    return !has_gone && series.last_run == last_run_of_id.at(series.latest().id);
  });
  return current;
}

bool is_comparable(const CaseMatch& match) {
  return ran(match.control) && runs_now(match.treatment) && !ever_failed(match.treatment);
}

void note_absences(Comparison& comparison, const CaseMatch& match, const SavedSide& treatment) {
  const auto finished = std::ranges::count(match.treatment->runs, Status::kOk, &CaseResult::status);
  if (finished == std::ssize(treatment.runs)) return;
  comparison.notes.push_back(fmt::format("{} rests on {} of the treatment's {} runs.",
                                         match.treatment->latest().id, finished,
                                         treatment.runs.size()));
}

/// A side's newest run speaks for it.
std::vector<std::string> remarks_on(const CaseSeries& series) {
  std::vector<std::string> remarks = series.latest().notes;
  return remarks += series.latest().warnings;
}

/// `matches` has the case of each of the comparison's rows.
void add_causes(Comparison& comparison, const std::vector<const CaseMatch*>& matches,
                Blocks blocks) {
  std::vector<SavedChange> changes;
  for (std::size_t index = 0; index < matches.size(); ++index) {
    ComparisonRow& row = comparison.rows[index];
    if (row.info.quantity != quantity::kLatency || !row.ratio || !is_change(row.verdict)) continue;
    changes.push_back({matches[index]->control->find(quantity::kLatency)->readings,
                       matches[index]->treatment->find(quantity::kLatency)->readings,
                       *row.treatment - *row.control, &row.causes});
  }
  fill_in_causes(std::move(changes), blocks);
}

void add_notes(Comparison& comparison, bool had_history) {
  const auto uses = [&](Basis basis) {
    // A count has no noise to ask about.
    return std::ranges::any_of(comparison.rows, [&](const ComparisonRow& row) {
      return row.basis == basis && row.info.quantity != quantity::kInstructions;
    });
  };
  if (uses(Basis::kThreshold)) {
    comparison.notes.emplace_back(
        "Basis 'threshold' compares two single values, so the noise is unknown. To measure the "
        "noise, give a folder of several runs for each, add --history DIR, or use 'userbench ab'.");
  }
  if (uses(Basis::kSteps)) {
    comparison.notes.emplace_back(
        "Basis 'steps' compares two single runs, which cannot show a machine that was slower "
        "throughout. "
        "Confirm a change with 'userbench ab'.");
  }
  if (had_history && (uses(Basis::kThreshold) || uses(Basis::kSteps))) {
    comparison.notes.push_back(fmt::format(
        "--history has fewer than {} runs of those metrics on this machine.", kFewestHistoryRuns));
  }
}

}  // namespace

Comparison compare_saved(const SavedSide& control, const SavedSide& treatment,
                         std::optional<std::vector<SavedRun>> history, const Policy& policy,
                         Blocks blocks) {
  const std::vector<CaseSeries> before = series_by_case(control.runs);
  const std::vector<CaseSeries> after = current_series(treatment, policy.subset);
  const std::vector<CaseMatch> matches = match_cases(before, after);
  const bool had_history = history.has_value();
  const KnownNoise noise(std::move(history).value_or(std::vector<SavedRun>{}), treatment.runs,
                         after);

  std::size_t findings = 0;
  for (const CaseMatch& match : matches)
    if (is_comparable(match)) findings += count_findings(*match.control, *match.treatment);
  const Judging judging{policy, noise, order_in_time(control, treatment),
                        kSuiteAlpha / static_cast<double>(std::max<std::size_t>(findings, 1))};

  Comparison comparison{.control = summarize(control), .treatment = summarize(treatment)};
  comparison.differences =
      environment_differences(comparison.control.environment, comparison.treatment.environment);
  CaseDifferences differences;
  SideNotes remarks;
  std::vector<const CaseMatch*> match_of_row;
  for (const CaseMatch& match : matches) {
    if (match.control != nullptr && match.treatment != nullptr) {
      Fields facts = facts_of(*match.control);
      if (!match.control->latest().has_workload_like(match.treatment->latest()))
        facts.erase("workload");
      differences.add(match.treatment->latest().id, facts, facts_of(*match.treatment));
      remarks.add(match.treatment->latest().id, remarks_on(*match.control),
                  remarks_on(*match.treatment));
    }
    if (is_comparable(match)) note_absences(comparison, match, treatment);
    comparison.rows += is_comparable(match)
                           ? compare_metrics(*match.control, *match.treatment, judging)
                           : rows_of_absence(match);
    match_of_row.resize(comparison.rows.size(), &match);
  }
  add_causes(comparison, match_of_row, blocks);
  comparison.differences += differences.all();
  comparison.notes += remarks.all();
  policy.enforce(comparison);
  if (findings == 0 && comparison.exit_status(policy.strict) == kExitOk)
    throw InputError("{} and {} have no measured metric in common", control.label, treatment.label);
  add_notes(comparison, had_history);
  if ((control.runs.back().result.producer == Producer::kTorchBench) !=
      (treatment.runs.back().result.producer == Producer::kTorchBench)) {
    comparison.notes.emplace_back(
        "TorchBench's files record neither batch size nor threads; check that they match.");
  }
  return comparison;
}

}  // namespace userbench
