#pragma once

#include <span>
#include <string>

#include "run/case_spec.hpp"

namespace userbench {

/// How small a change `ab` can tell from noise, in one case on this machine.
struct Resolution {
  std::string id;
  double step_ms = 0;
  /// How many pairs of identical processes were measured.
  std::size_t pairs = 0;
  /// The budget that `ab` is taken to have.
  double budget_s = 0;
  /// The change is a fraction.
  double smallest_change = 0;
  Fields worker_environment;

  void json_members(auto& member) {
    JSON_EACH(member, smallest_change, budget_s);
    member("case", id);
    JSON_EACH(member, step_ms, pairs);
  }
};

/// Returns the change that `ab` finds four times in five with that many pairs, if they vary as
/// those in `log_ratios` do. Both counts must be two or more.
double smallest_change(std::span<const double> log_ratios, double pairs);

/// Compares a case with itself for about that long, as `ab` would with its default budget.
Resolution measure_resolution(const CaseSpec& spec, double seconds);

}  // namespace userbench
