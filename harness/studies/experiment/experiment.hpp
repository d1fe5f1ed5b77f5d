#pragma once

#include <deque>

#include "run/progress.hpp"
#include "run/steps/outputs.hpp"
#include "run/workers/fork_server.hpp"
#include "studies/experiment/contrast.hpp"
#include "studies/experiment/live_variant.hpp"

namespace userbench {

inline constexpr double kDefaultExperimentBudgetS = 60;

struct ExperimentRules {
  /// Returns the smallest change that matters in a row.
  std::function<double(const ComparisonRow&)> threshold;
  /// Ask whether a regression of that size is there, as `git bisect` needs.
  bool bisect = false;
  /// The names of the series that count beside the primary one. The others are only shown.
  std::vector<std::string> counted;
  /// The chance of a false alarm, which the counted series of all variants share.
  double alpha = kSuiteAlpha;
  /// The time that the experiment can count on, which sizes its samples.
  double budget_s = 0;
  /// Whether to warn of outputs that differ, and whether that is a failure.
  bool compares_outputs = true;
  bool require_same_output = false;
  /// The largest relative error of outputs that still counts as the same.
  double tolerance = kFloat32Tolerance;
  /// Whether to profile a change for its causes, and to say when the budget is too small.
  bool explains = true;
  /// Whether the processes may be copies of one that has done their imports.
  bool may_fork = true;
  /// A process to fork from that several experiments share. Without it, each has its own.
  std::shared_ptr<ForkServer> forks;
  /// The variants run on several runtimes, and may differ widely in speed. Those that can be forked
  /// then are, even if others cannot, and each gets the same time in place of the same steps.
  bool mixes_runtimes = false;
  /// How long a worker may be silent, if the cases have no timeout.
  std::optional<double> patience_s;
  /// These are given each sample's processes: after their first step, and then with their series.
  std::function<void(std::deque<LiveVariant>&)> on_first_step;
  std::function<void(std::deque<LiveVariant>&, const std::vector<std::vector<Series>>&)> on_sample;
};

/// Whether the case's processes can be copies of one that has done their imports.
bool can_be_forked(const CaseSpec& spec);

/// Compares variants of a case with the first of them, the baseline. Each sample starts fresh
/// processes for every variant, and has them take turns.
class Experiment {
 public:
  Experiment(std::vector<Variant> variants, Driver& driver, ExperimentRules rules);

  /// A failure of any variant ends the experiment, and is its result. Logs go to the case's folder
  /// in `store`, or nowhere if that is null.
  void take_sample(const RunStore* store);
  /// Takes samples until there is an answer or the budget is spent.
  void run(const RunStore* store, Progress& progress);
  /// Call this last. It profiles one more lineup if a change was found and none has been profiled.
  void finish(const RunStore* store);

  /// Whether another sample is needed, and fits in that time.
  [[nodiscard]] bool can_go_on(double left_s) const;
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] std::size_t samples() const { return samples_; }
  [[nodiscard]] double spent_s() const { return spent_s_; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  /// Returns the variant whose failure ended the experiment, if one's did.
  [[nodiscard]] std::optional<std::size_t> failed_variant() const { return failed_variant_; }
  /// The experiment goes by the id of its last variant.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const CaseSpec& spec(std::size_t variant) const {
    return variants_.at(variant).spec;
  }
  [[nodiscard]] const Fields& environment(std::size_t variant) const {
    return environments_.at(variant);
  }
  /// Returns the variant's settings and workload, with what loading has told of them.
  [[nodiscard]] Fields facts(std::size_t variant) const;
  [[nodiscard]] const Loaded& loaded(std::size_t variant) const { return loaded_.at(variant); }
  [[nodiscard]] bool has_forked() const { return has_forked_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Returns a variant's rows against the baseline: one for each series, with the primary one
  /// first.
  [[nodiscard]] std::vector<ComparisonRow> rows(std::size_t variant = 1) const;
  [[nodiscard]] BisectAnswer answer_for_bisect(std::size_t variant = 1) const;

 private:
  /// A series' name, whether it counts, and what is known of it.
  struct Tracked {
    std::string name;
    bool counts;
    Contrast contrast;
  };

  void track(std::size_t variant, const Series& series);
  void add_sample(const std::vector<std::vector<Series>>& measured);
  void add_allocations(std::deque<LiveVariant>& live, std::vector<std::vector<Series>>& measured);
  [[nodiscard]] bool wants_allocations() const;
  void with_warm_lineup(const RunStore* store,
                        const std::function<void(std::deque<LiveVariant>&)>& work);
  std::vector<double> start_and_step(std::deque<LiveVariant>& live, RemoteWorker* parent);
  [[nodiscard]] fs::path log_of(std::size_t variant) const;
  [[nodiscard]] CaseDeadline deadline() const;
  void share_imports(std::deque<LiveVariant>& live);
  [[nodiscard]] std::optional<double> timeout_s() const;
  void check_outputs(std::deque<LiveVariant>& live);
  void check_budget(double setup_s, const std::vector<double>& step_ms);
  bool attempt_profiling(const std::function<void()>& work);
  void profile(std::deque<LiveVariant>& live);
  void warn(const std::string& warning);

  std::vector<Variant> variants_;
  Driver* driver_;
  ExperimentRules rules_;
  std::string id_;
  TurnLimits limits_;
  /// These four have an entry for each variant. Nothing is tracked for the baseline.
  std::vector<std::vector<Tracked>> tracked_;
  std::vector<Fields> environments_;
  std::vector<Loaded> loaded_;
  std::vector<std::vector<Profile>> profiles_;
  std::mt19937 random_{std::random_device{}()};
  std::optional<CaseFiles> files_;
  std::optional<TurnPlan> turns_;
  std::shared_ptr<ForkServer> forks_;
  bool has_forked_ = false;
  bool is_plan_final_ = false;
  bool can_profile_;
  bool has_seen_rival_ = false;
  std::optional<std::size_t> failed_variant_;
  Outcome outcome_;
  std::vector<std::string> warnings_;
  std::size_t samples_ = 0;
  double spent_s_ = 0;
  double last_sample_s_ = 0;
};

}  // namespace userbench
