#include "studies/explain/fix_contest.hpp"

#include <cmath>

#include "base/text.hpp"
#include "os/process/signals.hpp"
#include "run/options/variant_options.hpp"
#include "studies/explain/edits.hpp"

namespace userbench {
namespace {

std::vector<Variant> variants_of(const CaseSpec& baseline,
                                 const std::vector<Candidate>& candidates) {
  std::vector<Variant> variants{{"without the fix", baseline}};
  return variants +=
         mapped(candidates, [](const Candidate& own) { return Variant{.spec = own.spec}; });
}

std::string log_name(const Fields& fix) {
  return join(mapped(fix, [](const auto& own) { return own.first + '=' + to_text(own.second); }),
              "-");
}

}  // namespace

FixContest::FixContest(const CaseSpec& baseline, std::vector<Candidate> candidates, Driver& driver,
                       UntouchedRuns& untouched, Question::Kind question, Budget budget,
                       const CaseFiles& files)
    : candidates_(std::move(candidates)),
      driver_(driver),
      seeds_log_(files.log("other seeds")),
      untouched_(untouched),
      experiment_(variants_of(baseline, candidates_), driver,
                  {.question = question,
                   .threshold = [](const ComparisonRow&) { return kSmallestGain; },
                   .follows = driver.cost_of(baseline).name,
                   .budget = budget,
                   .log_of =
                       [this, files](std::size_t variant) {
                         return files.log(variant == 0 ? "as it was"
                                                       : log_name(candidates_[variant - 1].fix));
                       },
                   .sits_out = [this](std::size_t variant) { return sits_out(variant); },
                   .on_start = [this](std::size_t variant,
                                      Contender& contender) { trace(variant, contender); }}) {}

void FixContest::trace(std::size_t variant, Contender& contender) {
  if (!is_tracing_) return;
  OutputTrace own = contender.trace_outputs(UntouchedRuns::kLosses);
  if (variant == 0) {
    untouched_.add(std::move(own));
  } else {
    traces_[variant] = std::move(own);
  }
}

/// Without such runs a fix is only held to a narrower gap, so a failure ends nothing else.
bool FixContest::run_other_seed() {
  CaseSpec spec = experiment_.spec(0);
  spec.settings.others[kOtherSeed] = static_cast<std::int64_t>(untouched_.size());
  const Outcome outcome = outcome_of([&] {
    LiveVariant live({.spec = spec}, driver_);
    live.load(seeds_log_, CaseDeadline(spec.timeout_s));
    untouched_.add_other_seed(live.trace_outputs(UntouchedRuns::kLosses));
  });
  return outcome.status == Status::kOk;
}

bool FixContest::can_go_on() const {
  return !stop_signal() && experiment_.outcome(0).status == Status::kOk;
}

std::optional<Proof> FixContest::proof_of(std::size_t variant) const {
  if (!traces_.contains(variant)) return std::nullopt;
  return untouched_.check(traces_.at(variant), experiment_.spec(variant).settings);
}

std::string FixContest::objection_to(std::size_t variant) const {
  const OutputCheck check = proof_of(variant).value_or(Proof{}).check;
  if (check.sameness == Sameness::kDifferent) return check.reason;
  if (check.sameness == Sameness::kUnchecked && candidates_[variant - 1].fix.contains("precision"))
    return "a lower precision needs its outputs checked, but " + check.reason;
  return "";
}

std::optional<Evidence> FixContest::cost_of(std::size_t variant) const {
  const Series& cost = experiment_.cost_series();
  const std::optional<Answer> answer = experiment_.contrast(variant, cost).answer;
  if (!answer) return std::nullopt;
  return cost.better == Better::kLower ? answer->evidence : answer->evidence.inverted();
}

/// A process takes seconds to start, so none is spent on a fix that has shown no gain.
bool FixContest::sits_out(std::size_t variant) const {
  return cost_of(variant).value_or(Evidence{}).log_ratio > std::log1p(-kSmallestGain) ||
         experiment_.contrast(variant, experiment_.cost_series()).is_settled ||
         !objection_to(variant).empty();
}

void FixContest::run_heats() {
  for (std::size_t variant = 1; variant <= candidates_.size() && can_go_on(); ++variant) {
    const Progress progress(shell_text(flags_for(candidates_[variant - 1].fix)), variant,
                            candidates_.size());
    experiment_.take_sample({0, variant});
    const std::optional<Evidence> cost = cost_of(variant);
    progress.finish(cost ? fmt::format("{:.2f}x", std::exp(-cost->log_ratio)) : "failed");
  }
  while (can_go_on() && !traces_.empty() && untouched_.wants_own_seed())
    experiment_.take_sample({0});
  for (const auto& [variant, own] : traces_) {
    while (can_go_on() && untouched_.wants_other_seed(own, experiment_.spec(variant).settings))
      if (!run_other_seed()) break;
  }
  is_tracing_ = false;
}

Trial FixContest::trial_of(std::size_t variant) const {
  const auto& [fix, spec] = candidates_[variant - 1];
  const Proof proof = proof_of(variant).value_or(Proof{});
  Trial trial{.flags = shell_text(flags_for(fix)),
              .command = spec.command(),
              .note = objection_to(variant),
              .fix = fix,
              .loss_gap = proof.loss_gap,
              .allowed_loss_gap = proof.allowed_loss_gap,
              .changes_arithmetic = proof.changes_arithmetic,
              .changes_random_numbers = proof.changes_random_numbers};
  const std::optional<Evidence> cost = cost_of(variant);
  const Outcome& ending =
      experiment_.outcome(experiment_.outcome(variant).status != Status::kOk || cost ? variant : 0);
  if (ending.status != Status::kOk || !cost || !cost->interval) {
    trial.note =
        ending.error.empty() ? "it was interrupted" : join(split(ending.error, '\n'), "; ");
    return trial;
  }
  if (proof.check.sameness == Sameness::kDifferent) trial.outcome = TrialOutcome::kOutputDiffers;
  if (!trial.note.empty()) return trial;

  trial.ratio = std::exp(cost->log_ratio);
  trial.interval = {std::exp(cost->interval->low), std::exp(cost->interval->high)};
  const bool is_faster =
      experiment_.contrast(variant, experiment_.cost_series()).row.verdict == Verdict::kImproved;
  trial.outcome = is_faster ? TrialOutcome::kFaster : TrialOutcome::kNoFaster;
  if (is_faster) trial.edit = edit_for(fix, experiment_.spec(0), experiment_.loaded(variant));
  if (!is_faster && *trial.ratio < 1 - kSmallestGain)
    trial.note = "a larger --budget would narrow that";
  if (proof.check.sameness == Sameness::kUnchecked)
    trial.note = "its outputs are unchecked: " + proof.check.reason;
  return trial;
}

std::vector<Trial> FixContest::run(const std::string& workload) {
  run_heats();
  const auto variants = std::views::iota(std::size_t{1}, candidates_.size() + 1);
  if (can_go_on() &&
      !std::ranges::all_of(variants, [&](std::size_t own) { return sits_out(own); })) {
    Progress progress("more turns", 1, 1);
    experiment_.run(nullptr, &progress);
    progress.finish("done");
  }
  const bool has_changed = field<std::string>(experiment_.facts(0), "workload") != workload;
  return mapped(variants, [&](std::size_t variant) {
    Trial trial = trial_of(variant);
    if (has_changed && trial.ratio) trial.note = "the model has changed since it was profiled";
    return trial;
  });
}

}  // namespace userbench
