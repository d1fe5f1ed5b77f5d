#pragma once

#include <span>

#include "analysis/findings/explanation.hpp"
#include "results/tree/run_store.hpp"
#include "studies/experiment/rules.hpp"
#include "studies/explain/reading.hpp"

namespace userbench {

/// Measures each of a case's fixes that a flag can apply, and then all that helped together.
class Trials {
 public:
  /// Each experiment has `budget`. The explanation in `store` is saved by `save` after each.
  Trials(const RunStore& store, Budget budget, Options programs, std::function<void()> save)
      : store_(store), budget_(budget), programs_(std::move(programs)), save_(std::move(save)) {}

  void run(const ObservedCase& observed, std::span<Finding> findings, Breakdown& breakdown) const;

 private:
  [[nodiscard]] Trial measure(const ObservedCase& observed, const Fields& fix) const;
  void take_turns(const ObservedCase& observed, const Fields& fix, Trial& trial) const;

  const RunStore& store_;
  Budget budget_;
  /// The flags of program_options() that the user typed.
  Options programs_;
  std::function<void()> save_;
};

}  // namespace userbench
