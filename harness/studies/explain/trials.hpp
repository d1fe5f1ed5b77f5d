#pragma once

#include <span>

#include "studies/explain/fix_contest.hpp"
#include "studies/explain/reading.hpp"

namespace userbench {

/// Returns the fixes of a case's findings, and then the others that are worth a try.
std::vector<Fields> fixes_to_try(const Observation& seen, std::span<const Finding> findings);

/// Measures each of a case's fixes briefly, and then for longer all that helped together.
class Trials {
 public:
  /// `programs` has the flags of program_options() that the user typed.
  Trials(const ObservedCase& observed, const Options& programs, const RunStore& store,
         Budget budget);

  /// Fills in the trials, and calls `save` whenever it has more.
  void run(std::span<Finding> findings, Breakdown& breakdown, const std::function<void()>& save);

 private:
  /// Throws Unsupported if the case cannot have that fix.
  [[nodiscard]] CaseSpec with_fix(const Fields& fix) const;
  std::vector<Trial> measure(const std::vector<Fields>& fixes, Question::Kind question,
                             Budget budget);
  [[nodiscard]] Fields combine(std::vector<Trial> trials, double worst_ratio) const;

  const ObservedCase& observed_;
  const RunStore& store_;
  CaseFiles files_;
  Budget budget_;
  CaseSpec baseline_;
  std::unique_ptr<Driver> driver_;
  UntouchedRuns untouched_;
};

}  // namespace userbench
