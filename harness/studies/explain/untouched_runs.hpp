#pragma once

#include "studies/experiment/contender.hpp"

namespace userbench {

/// What the first steps with a fix show of whether it is still right.
struct Proof {
  OutputCheck check;
  std::optional<double> loss_gap;
  std::optional<double> allowed_loss_gap;
  bool changes_arithmetic = false;
  bool changes_random_numbers = false;
};

/// The first steps of a case without any fix: twice from its own seed, and then from others.
/// docs/methods.md gives the method.
class UntouchedRuns {
 public:
  /// How many losses a trace should have.
  static constexpr int kLosses = 8;

  /// Takes a run from the case's own seed, if it still needs one.
  void add(OutputTrace trace);
  void add_other_seed(OutputTrace trace) { runs_.push_back(std::move(trace)); }
  [[nodiscard]] std::size_t size() const { return runs_.size(); }
  [[nodiscard]] bool wants_own_seed() const;

  /// Whether a run from another seed could change what check() says of that trace.
  [[nodiscard]] bool wants_other_seed(const OutputTrace& fixed, const Settings& settings) const;
  /// There must be a run. `settings` are those with the fix.
  [[nodiscard]] Proof check(const OutputTrace& fixed, const Settings& settings) const;

 private:
  [[nodiscard]] bool reorders_random_numbers(const OutputTrace& fixed,
                                             const Settings& settings) const;
  [[nodiscard]] bool is_on_other_seed(const OutputTrace& fixed, const Settings& settings) const;
  [[nodiscard]] Proof check_losses(const OutputTrace& fixed, const Settings& settings) const;

  std::vector<OutputTrace> runs_;
};

}  // namespace userbench
