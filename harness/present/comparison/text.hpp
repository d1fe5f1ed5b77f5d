#pragma once

#include <string>

#include "analysis/compare/comparison.hpp"
#include "base/text_table.hpp"

namespace userbench {

TextTable causes_table(const std::vector<Cause>& causes);

/// Renders a comparison for the terminal. What differs in the set-up comes before any verdict.
std::string render_comparison(const Comparison& comparison);

/// Renders a comparison for a pull-request comment. Names from results stay text.
std::string render_comparison_markdown(const Comparison& comparison);

/// These render a table of causes in each of the two forms.
/// The table fits the terminal once the caller has moved it in by `indent`.
std::string render_causes(const std::vector<Cause>& causes, std::size_t indent = 0);
std::string render_causes_markdown(const std::vector<Cause>& causes);

}  // namespace userbench
