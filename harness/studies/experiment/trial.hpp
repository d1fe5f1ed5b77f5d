#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "run/steps/outputs.hpp"
#include "studies/experiment/live_pair.hpp"
#include "studies/experiment/paired_test.hpp"

namespace userbench {

struct TrialRules {
  PairedTest::Question question;
  double alpha = kSuiteAlpha;
  /// What the case can count on, which sizes its pairs.
  double budget_s = 0;
  bool require_same_output = false;
  /// Of the outputs' relative error.
  double tolerance = kFloat32Tolerance;
  /// Whether to profile a change for its causes, and to say when the budget is too small.
  bool explains = true;
};

/// With nothing measured yet.
ComparisonRow latency_row(const std::string& id);

/// The comparison of one case, a fresh pair of processes at a time.
class Trial {
 public:
  /// `row` names the metric.
  Trial(ComparisonRow row, BothSides<Variant> variants, const TrialRules& rules);

  /// A failure of either side ends the trial, and is its result.
  void run_pair(const RunStore& store);

  /// Profiles a last pair if a change was found and none has been profiled.
  void explain(const RunStore& store);

  [[nodiscard]] bool is_over() const {
    return test_.is_decided() || outcome_.status != Status::kOk;
  }
  [[nodiscard]] std::size_t pairs() const { return row_.pairs.size(); }
  [[nodiscard]] double budget_s() const { return rules_.budget_s; }
  [[nodiscard]] double spent_s() const { return spent_s_; }
  /// What another pair is expected to take.
  [[nodiscard]] double pair_s() const { return pair_s_; }
  /// Whether another is needed, and fits in that time.
  [[nodiscard]] bool can_go_on(double left_s) const;
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] const std::string& id() const { return row_.info.case_id; }
  [[nodiscard]] const Fields& environment(std::size_t side) const { return environments_.at(side); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  [[nodiscard]] ComparisonRow row() const;
  [[nodiscard]] BisectAnswer answer_for_bisect() const;

 private:
  template <class Work>
  void with_warm_pair(const RunStore& store, const Work& work);
  [[nodiscard]] std::optional<double> timeout_s() const;
  void check_outputs(Pair& pair);
  void check_budget(double setup_s, BothSides<double> step_ms);
  void profile(Pair& pair);
  void warn(const std::string& warning);

  ComparisonRow row_;
  BothSides<Variant> variants_;
  TrialRules rules_;
  TurnLimits limits_;
  PairedTest test_;
  std::mt19937 random_{std::random_device{}()};
  std::optional<CaseFiles> files_;
  std::optional<TurnPlan> turns_;
  BothSides<Fields> environments_;
  BothSides<std::vector<Profile>> profiles_;
  bool can_profile_;
  bool has_seen_rival_ = false;
  Outcome outcome_;
  std::vector<std::string> warnings_;
  double spent_s_ = 0;
  double pair_s_ = 0;
};

}  // namespace userbench
