#include "analysis/compare/metric_rows.hpp"

#include <cmath>

#include "analysis/compare/artifacts.hpp"
#include "analysis/compare/instructions.hpp"
#include "analysis/compare/judge.hpp"

namespace userbench {
namespace {

/// Returns the geometric mean, which is what a ratio compares, or the plain one if that does not
/// exist.
std::optional<double> typical_value(const MetricSeries& series) {
  std::vector<double> values;
  for (const Reading& reading : series.readings)
    if (reading.number()) values.push_back(*reading.number());
  if (values.empty()) return std::nullopt;
  if (values.size() == 1 || std::ranges::min(values) <= 0) return mean(values);
  for (double& value : values) value = std::log(value);
  return std::exp(mean(values));
}

/// Returns no values if any is zero or less.
RunValues run_values(const MetricSeries& series, const Judging& judging) {
  RunValues runs;
  for (const Reading& reading : series.readings) {
    if (!reading.number()) continue;
    if (*reading.number() <= 0) return {};
    runs.values.push_back(*reading.number());
    runs.order.push_back(judging.order.at(reading.run));
  }
  return runs;
}

std::vector<double> usable_steps(const MetricSeries& series) {
  std::vector<double> steps = series.readings.back().steps();
  const bool usable = steps.size() >= 2 && std::ranges::all_of(steps, [](double step) {
                        return step > 0 && std::isfinite(step);
                      });
  return usable ? steps : std::vector<double>{};
}

bool throughput_restates_latency(const CaseSeries& control, const CaseSeries& treatment) {
  const auto batch = [](const CaseSeries& series) { return series.latest().settings.batch_size; };
  const bool same_batch =
      !batch(control) || !batch(treatment) || batch(control) == batch(treatment);
  const auto has_both = [](const CaseSeries& series) {
    return series.find(quantity::kLatency) != nullptr &&
           series.find(quantity::kThroughput) != nullptr;
  };
  return same_batch && control.latest().instance_count() == treatment.latest().instance_count() &&
         has_both(control) && has_both(treatment);
}

/// The row of a time that both sides have, which a rate may restate.
struct JudgedTime {
  std::optional<Evidence> evidence;
  ComparisonRow row;
};

class CaseJudge {
 public:
  CaseJudge(const CaseSeries& control, const CaseSeries& treatment, const Judging& judging)
      : control_(control), treatment_(treatment), judging_(judging) {
    latency_ = judge_time(quantity::kLatency);
    sustained_ = judge_time(quantity::kSustained);
  }

  [[nodiscard]] ComparisonRow compare(const MetricSeries& before, const MetricSeries& after) const {
    const std::string& measured = after.latest().info.quantity;
    if (measured == quantity::kLatency) return latency_.row;
    if (measured == quantity::kSustained) return sustained_.row;
    ComparisonRow row = judge(before, after, best_evidence(before, after));
    if (!row.threshold || row.derived || row.verdict == Verdict::kUnchanged) return row;
    if (const auto artifact = artifact_between(before.readings, after.readings, *row.threshold)) {
      row.report_only = true;
      row.note = *artifact;
    }
    return row;
  }

 private:
  [[nodiscard]] JudgedTime judge_time(const char* measured) const {
    const MetricSeries* before = control_.find(measured);
    const MetricSeries* after = treatment_.find(measured);
    if (before == nullptr || after == nullptr) return {};
    JudgedTime time{best_evidence(*before, *after)};
    time.row = judge(*before, *after, time.evidence);
    const auto period_of = [](const CaseSeries& side) { return side.latest().longest_period; };
    if (measured == std::string_view(quantity::kSustained))
      time.row.longest_period = std::min(period_of(control_), period_of(treatment_));
    return time;
  }

  [[nodiscard]] ComparisonRow judge(const MetricSeries& before, const MetricSeries& after,
                                    const std::optional<Evidence>& evidence) const {
    ComparisonRow row = describe_metric(after, &ComparisonRow::treatment);
    row.control = typical_value(before);
    if (!evidence) {
      if (!after.readings.back().number()) row.treatment.reset();
      judge_without_ratio(row, before.latest().value, after.latest().value);
    } else if (const std::string obstacle = obstacle_to(row.info); !obstacle.empty()) {
      row.note = obstacle + "; measure both sides with one tool";
    } else if (row.info.quantity == quantity::kInstructions) {
      judge_instructions(row, before.readings.back().owner->counts(),
                         after.readings.back().owner->counts(),
                         judging_.policy.threshold_for(row).value_or(kInstructionsThreshold));
    } else if (const JudgedTime* time = restated_by(row.info, *evidence)) {
      conclude(row, time->evidence->inverted(),
               judging_.policy.threshold_for(row).value_or(*time->row.threshold));
      row.derived = row.threshold == time->row.threshold;
    } else {
      conclude(row, *evidence,
               judging_.policy.threshold_for(row).value_or(default_threshold(evidence->basis)));
      doubt_lone_timing(row);
    }
    return row;
  }

  [[nodiscard]] std::optional<Evidence> best_evidence(const MetricSeries& before,
                                                      const MetricSeries& after) const {
    const RunValues old_runs = run_values(before, judging_);
    const RunValues new_runs = run_values(after, judging_);
    const std::size_t fewest_runs = std::min(old_runs.values.size(), new_runs.values.size());
    if (fewest_runs == 0 || !after.readings.back().number()) return std::nullopt;
    // The fewer the runs, the less they tell of their own noise.
    const std::size_t all_runs = old_runs.values.size() + new_runs.values.size();
    const std::optional<RunNoise> noise = judging_.noise.of(after);
    if (fewest_runs < 3 && noise) {
      return evidence_from_history(*typical_value(before), *typical_value(after), *noise,
                                   judging_.alpha);
    }
    if (all_runs > 3) return evidence_from_runs(old_runs, new_runs, judging_.alpha);

    const double log_ratio = std::log(*typical_value(after) / *typical_value(before));
    const std::vector<double> old_steps = usable_steps(before);
    const std::vector<double> new_steps = usable_steps(after);
    if (old_steps.empty() || new_steps.empty()) return Evidence{.log_ratio = log_ratio};
    return evidence_from_steps(old_steps, new_steps, judging_.alpha).centered_on(log_ratio);
  }

  /// A rate restates a time unless they disagree, as when the batch size changed in a file that
  /// does not record it.
  [[nodiscard]] const JudgedTime* restated_by(const MetricInfo& info, const Evidence& own) const {
    constexpr double kLargestDisagreement = 0.05;
    const bool is_rate =
        is_work_rate(info.quantity) || (info.quantity == quantity::kThroughput &&
                                        throughput_restates_latency(control_, treatment_));
    const JudgedTime& time = sustained_.evidence ? sustained_ : latency_;
    const bool agrees = is_rate && time.row.threshold && time.evidence &&
                        std::abs(own.log_ratio + time.evidence->log_ratio) < kLargestDisagreement;
    return agrees ? &time : nullptr;
  }

  /// Says why the two tools' figures do not measure the same thing, if they do not.
  [[nodiscard]] std::string obstacle_to(const MetricInfo& info) const {
    if (std::min(control_.producer, treatment_.producer) != Producer::kUserbench ||
        std::max(control_.producer, treatment_.producer) != Producer::kTorchBench) {
      return "";
    }
    if (info.quantity == quantity::kPeakMemory)
      return "TorchBench's figure is 100 times one reading of another process, and ours is the "
             "worker's peak";
    const CaseSeries& ours = control_.producer == Producer::kUserbench ? control_ : treatment_;
    const bool trains = ours.latest().settings.trains() || info.case_id.ends_with("-train");
    return trains ? "TorchBench's train step is not ours: for most models it times a second "
                    "forward pass"
                  : "";
  }

  static void judge_without_ratio(ComparisonRow& row, const Scalar& before, const Scalar& after) {
    const bool is_word =
        !row.control && !row.treatment && !std::holds_alternative<std::monostate>(before);
    if (is_word) {
      row.verdict = before == after ? Verdict::kUnchanged : Verdict::kFailed;
      row.note = fmt::format("was {}, and is {}", to_text(before), to_text(after));
    } else if (!row.control && !row.treatment) {
      row.note = "neither side has a value";
      row.report_only = true;
    } else if (!row.treatment) {
      row.verdict = Verdict::kMissing;
      row.note = "the treatment's value is null or not a number";
    } else if (!row.control) {
      row.verdict = Verdict::kNew;
      row.note = "the control's value is null or not a number";
    } else if (row.control == row.treatment) {
      row.verdict = Verdict::kUnchanged;
    } else {
      conclude_without_ratio(row);
    }
  }

  /// A tail, a load or a first step is one noisy figure. Beside a case's steps, which show what the
  /// machine was doing, it is believed only when they agree.
  void doubt_lone_timing(ComparisonRow& row) const {
    if (row.basis != Basis::kThreshold || row.info.unit != "ms" ||
        latency_.row.basis != Basis::kSteps)
      return;
    if (row.verdict == Verdict::kUnchanged || row.verdict == latency_.row.verdict) return;
    row.verdict = Verdict::kInconclusive;
    row.note =
        "this is a single reading, and the case's step times do not show the same change; several "
        "runs of each would decide it";
  }

  const CaseSeries& control_;
  const CaseSeries& treatment_;
  const Judging& judging_;
  JudgedTime latency_;
  JudgedTime sustained_;
};

}  // namespace

std::size_t count_findings(const CaseSeries& control, const CaseSeries& treatment) {
  const auto shared = std::ranges::count_if(treatment.metrics, [&](const MetricSeries& series) {
    const std::string& measured = series.latest().info.quantity;
    return control.find(measured) != nullptr && !is_work_rate(measured);
  });
  return static_cast<std::size_t>(shared) -
         (throughput_restates_latency(control, treatment) ? 1 : 0);
}

std::vector<ComparisonRow> compare_metrics(const CaseSeries& control, const CaseSeries& treatment,
                                           const Judging& judging) {
  const CaseJudge judge(control, treatment, judging);
  std::vector<ComparisonRow> rows;
  for (const MetricSeries& after : treatment.metrics) {
    if (const MetricSeries* before = control.find(after.latest().info.quantity)) {
      rows.push_back(judge.compare(*before, after));
    } else {
      rows.emplace_back(describe_metric(after, &ComparisonRow::treatment)).verdict = Verdict::kNew;
    }
  }
  for (const MetricSeries& before : control.metrics) {
    if (treatment.find(before.latest().info.quantity) != nullptr) continue;
    ComparisonRow& row = rows.emplace_back(describe_metric(before, &ComparisonRow::control));
    row.verdict = Verdict::kMissing;
    row.left_out = true;
    row.note = "the treatment ran this case without this metric; --subset accepts that";
    if (row.info.quantity == quantity::kSustained && !treatment.metrics.empty() &&
        treatment.metrics.front().readings.back().run->result.predates_sustained) {
      row.report_only = true;
      row.note = "the treatment was saved by a program that did not measure it";
    }
  }
  return rows;
}

ComparisonRow describe_metric(const MetricSeries& series,
                              std::optional<double> ComparisonRow::* value) {
  ComparisonRow row{.metric = series.latest().key, .info = series.latest().info};
  row.*value = typical_value(series);
  return row;
}

}  // namespace userbench
