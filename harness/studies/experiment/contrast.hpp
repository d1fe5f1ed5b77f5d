#pragma once

#include "studies/experiment/paired_test.hpp"

namespace userbench {

/// Returns the row of one series of a case, with nothing measured yet.
ComparisonRow unmeasured_row(const std::string& id, const Series& series);

/// One series of one variant against the baseline's, gathered a pair of processes at a time.
class Contrast {
 public:
  /// `row` names the metric.
  Contrast(ComparisonRow row, PairedTest test) : row_(std::move(row)), test_(std::move(test)) {}

  /// Adds the rounds of one pair. A null series is one that its variant did not measure.
  void add(const Series* baseline, const Series* candidate);

  /// Whether more pairs would add nothing.
  [[nodiscard]] bool is_decided() const { return test_.is_decided() || !row_.note.empty(); }
  [[nodiscard]] const PairedTest& test() const { return test_; }
  [[nodiscard]] ComparisonRow row() const;

 private:
  /// It gets a verdict and a note early only when the series has no ratio.
  ComparisonRow row_;
  PairedTest test_;
};

}  // namespace userbench
