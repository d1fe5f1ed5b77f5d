#pragma once

#include "analysis/findings/explanation.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/explain/untouched_runs.hpp"

namespace userbench {

/// A case with a fix.
struct Candidate {
  Fields fix;
  CaseSpec spec;
};

/// Measures several fixes against one case. Each first has a heat against that alone, which shows
/// whether it runs and is still right. Those that may help then take turns together.
class FixContest {
 public:
  /// The contests of one case share its `untouched` runs.
  FixContest(const CaseSpec& baseline, std::vector<Candidate> candidates, Driver& driver,
             UntouchedRuns& untouched, Question::Kind question, Budget budget,
             const CaseFiles& files);

  /// Returns a trial for each candidate. `workload` is what the case had when it was profiled.
  std::vector<Trial> run(const std::string& workload);

 private:
  void run_heats();
  bool run_other_seed();
  void trace(std::size_t variant, Contender& contender);
  [[nodiscard]] bool can_go_on() const;
  [[nodiscard]] std::optional<Proof> proof_of(std::size_t variant) const;
  /// Returns why a variant must not be offered however fast it is, or nothing.
  [[nodiscard]] std::string objection_to(std::size_t variant) const;
  [[nodiscard]] std::optional<Evidence> cost_of(std::size_t variant) const;
  [[nodiscard]] bool sits_out(std::size_t variant) const;
  [[nodiscard]] Trial trial_of(std::size_t variant) const;

  std::vector<Candidate> candidates_;
  Driver& driver_;
  fs::path seeds_log_;
  UntouchedRuns& untouched_;
  std::map<std::size_t, OutputTrace> traces_;
  /// Either all the processes of a lineup are traced or none, so that they take the same steps.
  bool is_tracing_ = true;
  Experiment experiment_;
};

}  // namespace userbench
