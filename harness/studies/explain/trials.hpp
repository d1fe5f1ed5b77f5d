#pragma once

#include <span>

#include "analysis/findings/explanation.hpp"
#include "results/tree/run_store.hpp"
#include "studies/explain/reading.hpp"

namespace userbench {

/// Measures each cure of a case that is a flag of ours, and then all that helped together.
class Trials {
 public:
  /// Each experiment has `budget_s`. The explanation in `store` is saved by `save` after each.
  Trials(const RunStore& store, double budget_s, std::function<void()> save)
      : store_(store), budget_s_(budget_s), save_(std::move(save)) {}

  void run(const ObservedCase& observed, std::span<Finding> findings, Breakdown& breakdown) const;

 private:
  [[nodiscard]] Trial measure(const ObservedCase& observed, const Fields& cure) const;
  void take_turns(const ObservedCase& observed, const Fields& cure, Trial& trial) const;

  const RunStore& store_;
  double budget_s_;
  std::function<void()> save_;
};

}  // namespace userbench
