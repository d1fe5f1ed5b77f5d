#include "analysis/compare/instructions.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"

namespace userbench {
namespace {

using ByName = std::map<std::string, std::int64_t> InstructionCounts::*;

constexpr std::size_t kMostOperators = 4;
constexpr std::size_t kMostFunctions = 8;
/// A part smaller than this share of the change is not named.
constexpr double kSmallestNamedShare = 0.01;
/// Twice the instructions that entering and leaving the counted loop take.
constexpr std::int64_t kLoopCost = 100;

std::vector<Cause> largest_changes(const InstructionCounts& control,
                                   const InstructionCounts& treatment, ByName list,
                                   std::size_t most, double whole) {
  std::map<std::string, double> deltas;
  for (const auto& [name, count] : treatment.*list) deltas[name] += treatment.per_run(count);
  for (const auto& [name, count] : control.*list) deltas[name] -= control.per_run(count);
  std::vector<Cause> causes;
  for (const auto& [name, delta] : deltas) {
    if (std::abs(delta) > kSmallestNamedShare * whole)
      causes.push_back({.name = name,
                        .delta_instructions = delta,
                        .inclusive = list == &InstructionCounts::operators});
  }
  std::ranges::stable_sort(causes, std::greater{},
                           [](const Cause& cause) { return std::abs(*cause.delta_instructions); });
  causes.resize(std::min(causes.size(), most));
  return causes;
}

std::vector<Cause> find_functions(const InstructionCounts& control,
                                  const InstructionCounts& treatment, double delta, double whole) {
  std::vector<Cause> causes =
      largest_changes(control, treatment, &InstructionCounts::operators, kMostOperators, whole);
  for (Cause& cause :
       largest_changes(control, treatment, &InstructionCounts::functions, kMostFunctions, whole)) {
    delta -= *cause.delta_instructions;
    causes.push_back(std::move(cause));
  }
  causes.push_back({.name = "(remainder)", .delta_instructions = delta});
  return causes;
}

/// Says why the counts cannot be compared. `excess` is the code's own change beyond the threshold.
std::string obstacle_between(const InstructionCounts& control, const InstructionCounts& treatment,
                             double excess) {
  if (control.isa != treatment.isa) {
    return fmt::format("the control ran {} code and the treatment {}; count both on one machine",
                       control.isa, treatment.isa);
  }
  const double shared_out = std::abs(treatment.per_run(kLoopCost) - control.per_run(kLoopCost));
  if (control.runs == treatment.runs || excess > shared_out) return "";
  return fmt::format(
      "the loops had {} and {} runs, which could explain the change; use one --number for both",
      control.runs, treatment.runs);
}

}  // namespace

void judge_instructions(ComparisonRow& row, const InstructionCounts* control,
                        const InstructionCounts* treatment, double threshold) {
  conclude(row, {.log_ratio = std::log(*row.treatment / *row.control)}, threshold);
  if (control == nullptr || treatment == nullptr) return;
  const double delta = *row.treatment - *row.control;
  const double own_change =
      treatment->per_run(treatment->denoised) - control->per_run(control->denoised);
  const double excess = std::abs(own_change) - (threshold * *row.control);
  const bool has_own_change = excess > 0;
  if (!is_change(row.verdict) && !has_own_change) return;
  row.causes =
      find_functions(*control, *treatment, delta, std::max(std::abs(delta), std::abs(own_change)));
  if (std::string obstacle = obstacle_between(*control, *treatment, excess); !obstacle.empty()) {
    row.verdict = Verdict::kInconclusive;
    row.note = std::move(obstacle);
  } else if (!is_change(row.verdict)) {
    row.verdict = own_change > 0 ? Verdict::kRegressed : Verdict::kImproved;
    row.note = fmt::format(
        "the code's own count moved by {:+.0f}, which the allocator's and the loader's work hides",
        own_change);
  } else if (own_change * delta < 0 ||
             (!has_own_change && std::abs(own_change) <= std::abs(delta) / 2)) {
    row.verdict = Verdict::kInconclusive;
    row.note =
        "most of the change is the allocator's or the loader's, whose work moves with the layout "
        "of the heap";
  }
}

}  // namespace userbench
