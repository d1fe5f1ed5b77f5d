#pragma once

#include <span>
#include <string>

#include "studies/experiment/live_side.hpp"

namespace userbench {

/// How small a change `ab` can tell from noise, in one case on this machine.
struct Resolution {
  std::string id;
  double step_ms = 0;
  /// Of identical sides, that were measured.
  std::size_t pairs = 0;
  /// What `ab` is taken to have.
  double budget_s = 0;
  /// As a fraction.
  double smallest_change = 0;
  Fields worker_environment;
};

/// The change that `ab` finds four times in five with that many pairs, if they vary as those in
/// `log_ratios` do. Both counts must be two or more.
double smallest_change(std::span<const double> log_ratios, double pairs);

/// Compares a case with itself for about that long, as `ab` would with its default budget.
Resolution measure_resolution(const Variant& variant, double seconds);

}  // namespace userbench
