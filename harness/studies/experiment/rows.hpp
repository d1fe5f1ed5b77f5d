#pragma once

#include "studies/experiment/tally.hpp"

namespace userbench {

/// Returns the row of one series of a case, with nothing measured yet.
ComparisonRow unmeasured_row(const std::string& id, const Series& series);

/// One series of one variant against the baseline's.
struct Contrast {
  ComparisonRow row;
  /// There is none before the first pair, or if the series has no ratio.
  std::optional<Answer> answer;
  /// Whether more pairs would add nothing.
  bool is_settled = false;

  /// Whether the estimate is past the threshold, however uncertain it is.
  [[nodiscard]] bool leans_to_change(const Question& question) const;
};

/// Judges the series that `row` names, and fills in the row.
Contrast contrast_of(const SampleTally& tally, std::size_t variant, const std::string& name,
                     ComparisonRow row, const Question& question);

}  // namespace userbench
