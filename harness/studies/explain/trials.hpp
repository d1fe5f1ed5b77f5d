#pragma once

#include <span>

#include "analysis/findings/explanation.hpp"
#include "results/tree/run_store.hpp"
#include "studies/explain/reading.hpp"

namespace userbench {

/// Measures each of a case's fixes that a flag can apply, and then all that helped together.
class Trials {
 public:
  /// Each experiment has `budget_s`. The explanation in `store` is saved by `save` after each.
  Trials(const RunStore& store, double budget_s, std::function<void()> save)
      : store_(store), budget_s_(budget_s), save_(std::move(save)) {}

  void run(const ObservedCase& observed, std::span<Finding> findings, Breakdown& breakdown) const;

 private:
  [[nodiscard]] Trial measure(const ObservedCase& observed, const Fields& fix) const;
  void take_turns(const ObservedCase& observed, const Fields& fix, Trial& trial) const;

  const RunStore& store_;
  double budget_s_;
  std::function<void()> save_;
};

}  // namespace userbench
