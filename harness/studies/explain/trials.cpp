#include "studies/explain/trials.hpp"

#include "analysis/findings/fixes.hpp"
#include "os/process/signals.hpp"
#include "run/options/variant_options.hpp"
#include "run/planning/resolver.hpp"
#include "studies/explain/edits.hpp"
#include "studies/revisions/command_workspaces.hpp"

namespace userbench {

namespace {

/// A few pairs cannot prove a change of this size, but seldom show it by chance.
constexpr double kLikelyChange = 0.05;

void note_trials(const std::vector<Trial>& trials, std::span<Finding> findings,
                 Breakdown& breakdown) {
  breakdown.also_tried.clear();
  breakdown.best.reset();
  for (const Trial& trial : trials) {
    for (Finding& finding : findings)
      if (finding.fix == trial.fix) finding.tried = trial;
    if (trial.fix.size() > 1) {
      breakdown.together = trial;
    } else if (!has_item(findings, trial.fix, &Finding::fix)) {
      breakdown.also_tried.push_back(trial);
    }
    if (trial.has_helped() && (!breakdown.best || trial.ratio < breakdown.best->ratio))
      breakdown.best = trial;
  }
}

}  // namespace

std::vector<Fields> fixes_to_try(const Observation& seen, std::span<const Finding> findings) {
  std::vector<Fields> fixes;
  for (std::vector all = mapped(findings, &Finding::fix);
       const Fields& fix : all += likely_fixes(seen))
    if (!fix.empty() && !has_item(fixes, fix)) fixes.push_back(fix);
  return fixes;
}

Trials::Trials(const ObservedCase& observed, const Options& programs, const RunStore& store,
               Budget budget)
    : observed_(observed),
      store_(store),
      files_(store.open_case(observed.seen.id)),
      budget_(budget) {
  const auto [suite, options] = read_saved_command(observed.command, programs);
  baseline_ = suite.plan(options).plan.cases.at(0);
  baseline_.layout.binds_threads = true;
  driver_ = suite.make_driver();
}

CaseSpec Trials::with_fix(const Fields& fix) const {
  CaseSpec fixed = baseline_;
  fixed.settings = fixed.settings.with(fix);
  fixed = resolve(std::move(fixed));
  require_runnable(fixed);
  return fixed;
}

std::vector<Trial> Trials::measure(const std::vector<Fields>& fixes, Question::Kind question,
                                   Budget budget) {
  std::vector<Trial> refused;
  std::vector<Candidate> candidates;
  for (const Fields& fix : fixes) {
    const Outcome outcome = outcome_of([&] { candidates.push_back({fix, with_fix(fix)}); });
    if (outcome.status != Status::kOk)
      refused.push_back({.flags = shell_text(flags_for(fix)), .note = outcome.error, .fix = fix});
  }
  if (candidates.empty()) return refused;
  CaseSpec baseline = baseline_;
  give_commands_workspaces({&baseline, 1}, store_.run_folder());
  for (Candidate& candidate : candidates)
    give_commands_workspaces({&candidate.spec, 1}, store_.run_folder());
  FixContest contest(baseline, std::move(candidates), *driver_, untouched_, question, budget,
                     files_);
  std::vector<Trial> trials = contest.run(observed_.workload);
  return trials += refused;
}

/// Takes the fixes that helped or are within that ratio. Of two that exclude each other, the better
/// one stays.
Fields Trials::combine(std::vector<Trial> trials, double worst_ratio) const {
  std::erase_if(trials, [&](const Trial& trial) {
    return !trial.ratio || (!trial.has_helped() && *trial.ratio > worst_ratio);
  });
  std::ranges::stable_sort(trials, {}, &Trial::ratio);
  Fields all;
  for (const Trial& trial : trials) {
    Fields more = all;
    more.insert(trial.fix.begin(), trial.fix.end());
    if (outcome_of([&] { std::ignore = with_fix(more); }).status == Status::kOk) all = more;
  }
  return all;
}

void Trials::run(std::span<Finding> findings, Breakdown& breakdown,
                 const std::function<void()>& save) {
  const double sifting_s = budget_.seconds / 3;
  std::vector<Trial> trials =
      measure(fixes_to_try(observed_.seen, findings), Question::Kind::kChange, {sifting_s});
  note_trials(trials, findings, breakdown);
  save();
  // Even a single fix is measured anew, as the best of several has often had some luck. Once the
  // largest cost is gone, fixes that made little difference may make one.
  std::vector sets{combine(trials, 1 - kLikelyChange)};
  if (sets.front().empty() || stop_signal()) return;
  if (Fields harmless = combine(trials, 1 + kLikelyChange); harmless != sets.front())
    sets.push_back(std::move(harmless));
  const std::vector<Trial> finalists =
      measure(sets, Question::Kind::kSize, {budget_.seconds - sifting_s, budget_.extension_s});
  // More lines to write must be worth it.
  const bool takes_more =
      finalists.back().has_helped() &&
      finalists.back().ratio < finalists.front().ratio.value_or(1) * (1 - kSmallestGain);
  const Trial& last = takes_more ? finalists.back() : finalists.front();
  if (stop_signal() && !last.has_helped()) return;
  Trial* earlier = find_item(trials, last.fix, &Trial::fix);
  (earlier == nullptr ? trials.emplace_back() : *earlier) = last;
  note_trials(trials, findings, breakdown);
  if (breakdown.best && has_diff(breakdown.best->edit)) {
    breakdown.best->patch = files_.folder() / "fix.patch";
    write_file(breakdown.best->patch, breakdown.best->edit);
  }
  save();
}

}  // namespace userbench
