#pragma once

#include "run/progress.hpp"
#include "studies/experiment/cause_search.hpp"
#include "studies/experiment/rows.hpp"
#include "studies/experiment/rules.hpp"

namespace userbench {

/// Compares variants of a case with the first of them, the baseline. Each sample is a lineup of
/// processes that take turns, and after each the judge says whether another is needed. A variant
/// that fails is out, and the others go on if the baseline can.
class Experiment {
 public:
  /// Without a `starter`, every sample has fresh processes.
  Experiment(std::vector<Variant> variants, Driver& driver, ExperimentRules rules,
             std::unique_ptr<Starter> starter = nullptr);

  /// Takes samples until there is an answer or the budget is spent. Logs go to the case's folder in
  /// `store`, or nowhere if that is null. `seconds` takes the place of the budget, though not in
  /// sizing the samples.
  void run(const RunStore* store, Progress* progress, std::optional<double> seconds = std::nullopt);
  /// Runs several on one budget. The next sample goes to the open one that has had the least time,
  /// so what decided ones leave over flows to the others. `close` hears of each as it ends.
  static void run_together(std::vector<Experiment*> open, double budget_s, const RunStore* store,
                           Progress* progress, const std::function<void(Experiment&)>& close);
  /// Takes one sample of these variants, outside any budget.
  void take_sample(const Positions& positions, const RunStore* store = nullptr);

  [[nodiscard]] const SampleTally& tally() const { return tally_; }
  /// Returns how many pairs of a variant and the baseline count.
  [[nodiscard]] std::size_t samples(std::size_t variant = 1) const {
    return tally_.processes(variant).size();
  }
  [[nodiscard]] double spent_s() const { return spent_s_; }
  /// Returns the first failure of any variant.
  [[nodiscard]] const Outcome& outcome() const;
  [[nodiscard]] const Outcome& outcome(std::size_t variant) const {
    return entrants_.at(variant).outcome;
  }
  /// An experiment of two variants goes by the id of the second, and a larger one by the
  /// baseline's.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const CaseSpec& spec(std::size_t variant) const {
    return entrants_.at(variant).variant.spec;
  }
  [[nodiscard]] const Fields& environment(std::size_t variant) const {
    return tally_.facts(variant).environment;
  }
  [[nodiscard]] const Loaded& loaded(std::size_t variant) const {
    return tally_.facts(variant).loaded;
  }
  /// Returns the variant's settings and workload, with what loading has told of them.
  [[nodiscard]] Fields facts(std::size_t variant) const;
  /// Returns the notes and the warnings that a run of the variant would give.
  [[nodiscard]] std::vector<std::string> remarks(std::size_t variant) const;
  /// There is none if outputs were not compared. The baseline's is against itself.
  [[nodiscard]] const std::optional<OutputCheck>& output_check(std::size_t variant = 1) const {
    return entrants_.at(variant).output_check;
  }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const Starter& starter() const { return *starter_; }

  /// Returns the series by which to rank variants: sustained time, or else the primary one.
  [[nodiscard]] const Series& cost_series() const { return cost_; }
  [[nodiscard]] Question question_for(std::size_t variant, const Series& series) const;
  [[nodiscard]] Contrast contrast(std::size_t variant, const Series& series) const;
  /// Returns a variant's rows against the baseline: one for each series, the primary one first.
  [[nodiscard]] std::vector<ComparisonRow> rows(std::size_t variant = 1) const;
  [[nodiscard]] BisectAnswer answer_for_bisect(std::size_t variant = 1) const;
  /// Where steps can vary, this returns the most that one process of the variant took in a row.
  [[nodiscard]] std::optional<std::int64_t> longest_period(std::size_t variant) const;

 private:
  /// A variant, and what is known of it beside its samples.
  struct Entrant {
    Variant variant;
    Pace pace;
    Outcome outcome;
    /// Its own process failed, as opposed to a check of the pair.
    bool is_to_blame = false;
    std::optional<OutputCheck> output_check;
    std::optional<std::string> lost_values;
    std::int64_t most_steps = 0;
    /// How many of a process's first steps have proved slow, on each heap.
    std::map<Heap, int> cold_steps;
  };
  /// How a lineup ended, and which variant is out if that was badly.
  struct Ending {
    Outcome outcome;
    std::size_t variant = 0;
    bool is_to_blame = false;
  };
  using LineupWork = std::function<void(const Lineup&, const TurnPlan&, double setup_s)>;

  [[nodiscard]] Positions next_positions() const;
  [[nodiscard]] bool counts(const std::string& series) const;
  [[nodiscard]] std::vector<Series> decisive_series(std::size_t variant) const;
  [[nodiscard]] bool is_settled(std::size_t variant) const;
  [[nodiscard]] bool is_promising(const Positions& positions, bool needs_doubt) const;
  [[nodiscard]] std::optional<double> timeout_s() const;
  bool wants_sample(double left_s);
  [[nodiscard]] std::vector<double> cost_ratios(const Series& series, Heap heap) const;
  [[nodiscard]] double heap_luck(std::size_t variant) const;
  [[nodiscard]] bool is_large_on_both_heaps() const;
  [[nodiscard]] bool allocates_alike() const;
  [[nodiscard]] bool is_plain(std::span<const double> ratios, double luck) const;
  [[nodiscard]] bool seeks_change() const;
  [[nodiscard]] Errand next_errand() const;
  [[nodiscard]] Heap next_heap() const;
  void choose_heap();

  [[nodiscard]] bool wants_profiles() const;
  void profile(const Lineup& lineup, TurnPlan plan);
  Ending sample_once(const Positions& positions, const RunStore* store);
  Ending sample_apart(const Positions& positions, const RunStore* store, Ending together);
  Outcome with_warm_lineup(const Positions& positions, const RunStore* store,
                           const LineupWork& work, bool is_only_profiled = false);
  void check_outputs(const Positions& positions, const Lineup& lineup);
  bool has_checked_repeats(const Lineup& lineup);
  void add_sample(const Positions& positions, const Lineup& lineup,
                  std::vector<TimedProcess> timed);
  void check_budget(double setup_s, const std::vector<TimedProcess>& timed);
  void finish(const RunStore* store);
  void warn(const std::string& warning);

  std::vector<Entrant> entrants_;
  ExperimentRules rules_;
  std::unique_ptr<Starter> starter_;
  std::string id_;
  Series primary_;
  Series cost_;
  TurnLimits limits_;
  SampleTally tally_;
  CauseSearch causes_;
  OutputTrace expected_;
  /// Whether two processes of a command's baseline compute the same.
  std::optional<bool> is_repeatable_;
  std::mt19937 random_{std::random_device{}()};
  std::optional<CaseFiles> files_;
  std::vector<std::string> warnings_;
  /// These two are of the lineup under way.
  Heap heap_ = Heap::kOrdinary;
  Errand errand_ = Errand::kScout;
  /// This is decided when the budget first runs out.
  std::optional<bool> is_extended_;
  std::size_t most_alive_ = 0;
  bool has_checked_budget_ = false;
  double spent_s_ = 0;
  double last_sample_s_ = 0;
};

}  // namespace userbench
