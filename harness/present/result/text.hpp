#pragma once

#include <span>
#include <string>

#include "base/text_table.hpp"
#include "results/result.hpp"

namespace userbench {

/// Returns a row for each case. Columns that stay empty are not shown, so it serves every suite.
TextTable cases_table(const Result& result);

/// Returns a row for each metric, which is all that other tools' files have.
TextTable metrics_table(std::span<const CaseResult> cases);

/// What a reader of the case's figures should know, a sentence or two each.
std::vector<std::string> notes_on(const CaseResult& entry);

/// Renders a result for the terminal: each profile, the table of cases, why any did not finish,
/// and the main findings of those that were profiled.
std::string render_result(const Result& result);

/// Prints the cases' warnings on stderr.
void print_warnings(const Result& result);

}  // namespace userbench
