#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

// The words of a comparison, which the terminal and Markdown each lay out in their own way.
namespace userbench {

inline constexpr std::array kRowHeadings{"Metric",   "Control", "Treatment", "Change",
                                         "Interval", "Verdict", "Basis"};
std::vector<std::string> row_cells(const ComparisonRow& row);

inline constexpr std::array kCauseHeadings{"Operator", "Per step", "Calls", "Module",
                                           "Mostly with inputs"};
std::vector<std::string> cause_cells(const Cause& cause);

inline constexpr std::array kFunctionHeadings{"Own", "With callees", "Function"};
/// Returns the cells for one cause of a change in instructions.
std::vector<std::string> function_cells(const Cause& cause);

/// Returns words such as "threads: 2 -> 1 (resnet50-eval)".
std::string describe_difference(const Difference& difference);

/// Returns words such as "control: main (3 runs)".
std::string describe_side(std::string_view role, const SideSummary& side);

struct RowNote {
  /// The metric, or how many share the note.
  std::string subject;
  std::string text;
};

/// Returns each distinct note once.
std::vector<RowNote> row_notes(const Comparison& comparison);

/// The geometric mean, if there is one, and the count of each verdict.
std::string describe_totals(const Comparison& comparison);

/// Says which recurring work a sustained time has seen.
std::string describe_period(std::int64_t longest_period,
                            std::optional<std::int64_t> epoch_steps = std::nullopt);

}  // namespace userbench
