#include "studies/doctor/resolution.hpp"

#include <cmath>

#include "analysis/compare/evidence.hpp"
#include "analysis/compare/judge.hpp"
#include "analysis/statistics/estimate.hpp"
#include "analysis/statistics/sequential.hpp"
#include "base/sequences.hpp"
#include "run/progress.hpp"
#include "run/steps/step_driver.hpp"
#include "studies/experiment/experiment.hpp"

namespace userbench {
namespace {

/// An estimate falls this many standard errors short of the truth one time in five.
constexpr double kPowerMargin = 0.84;

}  // namespace

double smallest_change(std::span<const double> log_ratios, double pairs) {
  const double spread = estimate_trimmed_mean(log_ratios).standard_error *
                        std::sqrt(static_cast<double>(log_ratios.size()));
  const Estimate planned{.standard_error = spread / std::sqrt(pairs),
                         .degrees_of_freedom = pairs - 1};
  return std::expm1(planned.half_width(kSuiteAlpha * kFinalShare) +
                    (kPowerMargin * planned.standard_error));
}

Resolution measure_resolution(const CaseSpec& spec, double seconds) {
  StepDriver driver;
  Experiment experiment(
      {{"control", spec}, {"treatment", spec}}, driver,
      {.question = Question::Kind::kNoise,
       .threshold = [](const ComparisonRow& /*row*/) { return default_threshold(Basis::kPaired); },
       .budget = {kDefaultExperimentBudgetS}});
  Progress progress(experiment.id() + " against itself", 1, 1);
  experiment.run(nullptr, &progress, seconds);
  experiment.outcome().throw_unless_ok();
  CaseDeadline(std::nullopt).check(Clock::now());
  progress.finish("done");
  const ComparisonRow row = experiment.rows().front();
  std::vector<double> log_ratios =
      mapped(row.pairs, [&](const PairSamples& pair) { return *pair_log_ratio(pair); });
  const double pair_s = experiment.spent_s() / static_cast<double>(experiment.samples());
  return {.id = experiment.id(),
          .step_ms = *row.control,
          .pairs = experiment.samples(),
          .budget_s = kDefaultExperimentBudgetS,
          .smallest_change = smallest_change(
              log_ratios, std::max(2.0, std::floor(kDefaultExperimentBudgetS / pair_s))),
          .worker_environment = experiment.environment(0)};
}

}  // namespace userbench
