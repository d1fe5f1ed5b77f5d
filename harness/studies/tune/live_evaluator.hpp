#pragma once

#include <functional>
#include <memory>

#include "os/process/pauses.hpp"
#include "studies/experiment/live_variant.hpp"
#include "studies/tune/search.hpp"

namespace userbench {

/// Keeps the best candidate's processes alive, and has each challenger take turns with them.
class LiveEvaluator : public Evaluator {
 public:
  /// Starts the baseline, and throws if that fails or has no outputs to check others by. `report`
  /// hears of each attempt.
  LiveEvaluator(const TuningSpace& space, Driver& driver, CaseFiles files, double budget_s,
                std::function<void(const Attempt&)> report);

  [[nodiscard]] bool has_time(const std::vector<Choice>& choices) const override;
  [[nodiscard]] bool can_combine(const std::vector<Choice>& choices) const override;
  std::vector<Choice> milder_forms(const Choice& choice, const Attempt& attempt) override;
  /// Throws if the best candidate fails, which leaves nothing to measure against.
  Attempt challenge(const std::vector<Choice>& choices, const std::string& change) override;

  [[nodiscard]] const Fields& baseline_environment() const { return baseline_environment_; }
  [[nodiscard]] const Loaded& baseline_loaded() const { return baseline_loaded_; }
  [[nodiscard]] const std::shared_ptr<ForkPool>& forks() const { return forks_; }
  [[nodiscard]] double baseline_ms() const { return baseline_.step_ms; }

 private:
  struct Cost {
    /// The time to start, load and warm up.
    double setup_s = 0;
    double step_ms = 0;
    std::int64_t peak_bytes = 0;
  };
  struct Candidate {
    std::unique_ptr<LiveVariant> live;
    CaseSpec spec;
    Cost cost;
    OutputTrace outputs;
  };

  ForkParent parent_for(const CaseSpec& spec);
  Candidate start(const CaseSpec& spec, const CaseDeadline& deadline);
  void export_siblings(const std::vector<Choice>& choices);
  void check_outputs(const OutputTrace& outputs, Attempt& attempt);
  bool is_repeatable();
  void race(Candidate& challenger, Attempt& attempt);
  [[nodiscard]] double search_s() const;

  const TuningSpace& space_;
  Driver& driver_;
  CaseFiles files_;
  double budget_s_;
  std::function<void(const Attempt&)> report_;
  Stopwatch watch_;
  std::shared_ptr<ForkPool> forks_ = std::make_shared<ForkPool>();
  bool has_exported_ahead_ = false;
  bool has_compiled_ahead_ = false;
  Candidate best_;
  Cost baseline_;
  OutputTrace baseline_outputs_;
  std::optional<bool> is_repeatable_;
  Fields baseline_environment_;
  Loaded baseline_loaded_;
  double last_attempt_s_ = 0;
};

}  // namespace userbench
