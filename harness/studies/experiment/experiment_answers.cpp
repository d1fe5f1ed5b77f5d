// What an experiment makes of its samples.

#include <cmath>

#include "analysis/compare/judge.hpp"
#include "analysis/statistics/cycles.hpp"
#include "run/steps/warnings.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/experiment/stalls.hpp"

namespace userbench {
namespace {

/// A step's time is read from a clock that may move this much at once.
constexpr double kClockTickMs = 1e-5;

/// Says where the time is, if most of a variant's processes have the same slow step again and
/// again.
std::string describe_recurring_work(const std::vector<const TimedProcess*>& processes,
                                    std::string_view side) {
  std::map<std::size_t, std::size_t> sightings;
  for (const TimedProcess* process : processes)
    if (const auto period = find_period(process->steps.steps_ms)) ++sightings[*period];
  for (const auto& [period, count] : sightings)
    if (2 * count > processes.size())
      return fmt::format("the {} has a slow step in every {}", side, period);
  return "";
}

/// Nobody waits for a verdict on a row that cannot decide anything.
void drop_needless_advice(std::vector<ComparisonRow>& rows) {
  const bool has_slowed = std::ranges::any_of(rows, [](const ComparisonRow& row) {
    return row.counts() && row.verdict == Verdict::kRegressed;
  });
  for (ComparisonRow& row : rows) {
    if ((row.report_only || has_slowed) && row.ratio && row.verdict == Verdict::kInconclusive)
      row.note.clear();
  }
}

}  // namespace

const Outcome& Experiment::outcome() const {
  const auto failed = std::ranges::find_if(
      entrants_, [](const Entrant& entrant) { return entrant.outcome.status != Status::kOk; });
  return (failed == entrants_.end() ? entrants_.front() : *failed).outcome;
}

Fields Experiment::facts(std::size_t variant) const {
  Fields facts = spec(variant).settings.completed_by(loaded(variant).settings).saved();
  facts["workload"] = spec(variant).workload(loaded(variant).sources.hashes);
  return facts;
}

std::vector<std::string> Experiment::remarks(std::size_t variant) const {
  std::vector<std::string> all = loaded(variant).notes;
  all += spec(variant).warnings;
  if (const std::optional<std::string>& lost = entrants_.at(variant).lost_values)
    all.push_back(*lost);
  if (!limits_.times_steps || samples(variant) == 0) return all;
  const CaseResult result{.id = spec(variant).id(),
                          .settings = spec(variant).settings.completed_by(loaded(variant).settings),
                          .instances = spec(variant).layout.instances,
                          .processes = mapped(tally_.processes(variant), &TimedProcess::steps)};
  return all += find_lasting_warnings(result, environment(variant));
}

std::optional<std::int64_t> Experiment::longest_period(std::size_t variant) const {
  const bool can_vary = loaded(variant).steps_vary || spec(variant).settings.trains();
  if (!limits_.times_steps || !can_vary || samples(variant) == 0) return std::nullopt;
  return entrants_.at(variant).most_steps;
}

bool Experiment::counts(const std::string& series) const {
  return series == primary_.name || series == cost_.name || has_item(rules_.counted, series);
}

Question Experiment::question_for(std::size_t variant, const Series& series) const {
  // The measures of speed rise and fall together, so they count as one test.
  const auto others = std::ranges::count_if(rules_.counted, [&](const std::string& name) {
    return name != primary_.name && !(limits_.times_steps && is_speed(name));
  });
  const auto tests = (1 + others) * std::max<std::ptrdiff_t>(1, std::ssize(entrants_) - 1);
  return {.kind = rules_.question,
          .threshold = rules_.threshold(unmeasured_row(spec(variant).id(), series)),
          .alpha = rules_.alpha / static_cast<double>(tests),
          .better = series.better,
          .luck = series.quantity == quantity::kAllocated
                      ? 0
                      : std::max(rules_.luck, heap_luck(variant)),
          .worst_luck = is_large_on_both_heaps() ? kWorstSteadyLuck : kWorstLuck,
          .is_rough = rules_.is_rough,
          .resolution =
              limits_.times_steps && series.quantity == quantity::kLatency ? kClockTickMs : 0};
}

Contrast Experiment::contrast(std::size_t variant, const Series& series) const {
  const Question question = question_for(variant, series);
  const ComparisonRow row = unmeasured_row(spec(variant).id(), series);
  Contrast own = contrast_of(tally_, variant, series.name, row, question);
  // Stalls blur a mean for far longer than a median. Where there is nothing else in the mean of a
  // plain forward pass, the two change alike.
  if (series.quantity != quantity::kSustained || own.is_settled || longest_period(0) ||
      longest_period(variant) || question.kind != Question::Kind::kChange)
    return own;
  const Contrast usual = contrast_of(tally_, variant, primary_.name, row, question);
  if (!usual.answer || usual.row.verdict != Verdict::kUnchanged ||
      !has_only_stalls(tally_, variant, question.threshold))
    return own;
  conclude(own.row, usual.answer->evidence, question.reported_from());
  own.row.treatment = own.row.control.value_or(0) * own.row.ratio.value_or(1);
  own.row.note.clear();
  return {std::move(own.row), usual.answer, usual.is_settled};
}

std::vector<ComparisonRow> Experiment::rows(std::size_t variant) const {
  std::vector<Series> measured = tally_.series(variant);
  std::erase_if(measured, [&](const Series& series) { return series.name == primary_.name; });
  measured.insert(measured.begin(), primary_);
  std::vector<ComparisonRow> all;
  for (const Series& series : measured) {
    ComparisonRow& row = all.emplace_back(contrast(variant, series).row);
    row.report_only = !counts(series.name);
    if (series.quantity != quantity::kSustained) continue;
    row.longest_period = std::max(longest_period(0), longest_period(variant));
    if (is_change(row.verdict) && row.verdict != all.front().verdict) {
      const bool is_worse = row.verdict == Verdict::kRegressed;
      row.note = describe_recurring_work(tally_.processes(is_worse ? variant : 0),
                                         is_worse ? "treatment" : "control");
    }
  }
  drop_needless_advice(all);
  // Profiles show the typical step, so they explain a sustained time only if the latency goes with
  // it.
  const auto changed = std::ranges::find_if(all, [](const ComparisonRow& row) {
    return is_speed(row.info.quantity) && row.info.unit == "ms" && is_change(row.verdict);
  });
  ComparisonRow& primary = all.front();
  if (changed != all.end() && changed->ratio &&
      std::log(primary.ratio.value_or(1)) / std::log(*changed->ratio) > 0.5)
    changed->causes = causes_.causes(changed->treatment.value_or(0) - changed->control.value_or(0),
                                     rules_.blocks);
  const std::optional<OutputCheck>& check = output_check(variant);
  primary.outputs = check ? check->sameness : Sameness::kUnchecked;

  const Outcome& ending = outcome(outcome(0).status == Status::kOk ? variant : 0);
  if (ending.status == Status::kOk) return all;
  const bool is_failure = ending.status == Status::kFailed || ending.status == Status::kTimeout;
  primary.verdict = is_failure ? Verdict::kFailed : Verdict::kMissing;
  primary.note = fmt::format("{}: {}", to_string(ending.status), ending.error);
  primary.has_control_failed = entrants_.front().is_to_blame;
  primary.report_only = ending.status == Status::kUnsupported && primary.has_control_failed;
  return {primary};
}

BisectAnswer Experiment::answer_for_bisect(std::size_t variant) const {
  if (outcome().status != Status::kOk || samples(variant) < 2) return BisectAnswer::kSkip;
  BisectAnswer worst = BisectAnswer::kGood;
  for (const Series& series : decisive_series(variant)) {
    const std::optional<Answer> answer = contrast(variant, series).answer;
    worst = std::max(worst, answer ? answer->for_bisect : BisectAnswer::kSkip);
  }
  return worst;
}

}  // namespace userbench
