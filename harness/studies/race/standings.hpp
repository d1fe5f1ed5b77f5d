#pragma once

#include "studies/experiment/tally.hpp"

namespace userbench {

/// What follows from the samples of a race so far. Entries go by their position, and the reference
/// is the first. All evidence is of cost, so less is better whatever the series.
class Standings {
 public:
  /// Entries are ranked by `series`, and `question` is what is asked of each.
  Standings(const SampleTally& tally, Series series, Question question)
      : tally_(&tally), series_(std::move(series)), question_(question) {}

  [[nodiscard]] const Series& series() const { return series_; }
  /// Returns the standings of the same race by another series.
  [[nodiscard]] Standings by(Series series) const {
    return {*tally_, std::move(series), question_};
  }

  /// Returns the entry's cost over the reference's, if it has run.
  [[nodiscard]] std::optional<Evidence> against_reference(std::size_t entry) const;
  /// Returns the reference's typical value times the entry's ratio, which leaves out the drift.
  [[nodiscard]] std::optional<double> value_of(std::size_t entry) const;

  /// These two need entries that have run. A difference within the threshold is a tie.
  [[nodiscard]] bool can_tell_apart(std::size_t first, std::size_t second) const;
  [[nodiscard]] bool is_clearly_slower(std::size_t entry, std::size_t rival) const;
  /// Returns the judge's verdict on the second entry against the first, once their turns together
  /// have settled it and are enough to show its size.
  [[nodiscard]] std::optional<Verdict> settled_verdict(std::size_t first, std::size_t second) const;

 private:
  [[nodiscard]] double lowest_cost(std::size_t entry) const;
  [[nodiscard]] std::optional<Evidence> contrast(std::size_t baseline, std::size_t entry) const;

  const SampleTally* tally_;
  Series series_;
  Question question_;
};

}  // namespace userbench
