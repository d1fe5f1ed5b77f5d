#include "compare/instructions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compare/judge.hpp"

namespace userbench {
namespace {

using ByName = std::map<std::string, std::int64_t> InstructionCounts::*;

constexpr std::size_t kMostOperators = 4;
constexpr std::size_t kMostFunctions = 8;
/// A part smaller than this share of the change is not named.
constexpr double kSmallestNamedShare = 0.01;

std::vector<Cause> largest_changes(const InstructionCounts& control,
                                   const InstructionCounts& treatment, ByName list,
                                   std::size_t most) {
  std::map<std::string, double> deltas;
  for (const auto& [name, count] : treatment.*list) deltas[name] += treatment.per_run(count);
  for (const auto& [name, count] : control.*list) deltas[name] -= control.per_run(count);
  const double whole = treatment.per_run(treatment.total) - control.per_run(control.total);
  std::vector<Cause> causes;
  for (const auto& [name, delta] : deltas) {
    if (std::abs(delta) > kSmallestNamedShare * std::abs(whole))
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
                                  const InstructionCounts& treatment, double delta) {
  std::vector<Cause> causes =
      largest_changes(control, treatment, &InstructionCounts::operators, kMostOperators);
  for (Cause& cause :
       largest_changes(control, treatment, &InstructionCounts::functions, kMostFunctions)) {
    delta -= *cause.delta_instructions;
    causes.push_back(std::move(cause));
  }
  causes.push_back({.name = "(remainder)", .delta_instructions = delta});
  return causes;
}

}  // namespace

void judge_instructions(ComparisonRow& row, const InstructionCounts* control,
                        const InstructionCounts* treatment, double threshold) {
  conclude(row, {.log_ratio = std::log(*row.treatment / *row.control)}, threshold);
  if (!is_change(row.verdict) || control == nullptr || treatment == nullptr) return;
  const double delta = *row.treatment - *row.control;
  row.causes = find_functions(*control, *treatment, delta);
  const double own_change =
      treatment->per_run(treatment->denoised) - control->per_run(control->denoised);
  if (control->isa != treatment->isa) {
    row.verdict = Verdict::kInconclusive;
    row.note =
        fmt::format("the control ran {} code and the treatment {}; count both on one machine",
                    control->isa, treatment->isa);
  } else if (std::abs(own_change) <= std::min(threshold * *row.control, std::abs(delta) / 2)) {
    row.verdict = Verdict::kInconclusive;
    row.note =
        "most of the change is the allocator's or the loader's, whose work moves with the layout "
        "of the heap";
  }
}

}  // namespace userbench
