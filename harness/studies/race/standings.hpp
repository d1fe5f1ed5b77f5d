#pragma once

#include <map>

#include "analysis/compare/evidence.hpp"

namespace userbench {

/// Returns the series' samples in a form in which less is better.
std::vector<double> costs_of(const Series& series);

/// What the entries of a race have cost so far, and what follows from that. Entries go by their
/// position, and the reference is the first.
class Standings {
 public:
  /// The cost of each round, for each entry that had a process in the lineup.
  using Rounds = std::map<std::size_t, std::vector<double>>;

  /// The intervals of all the `entries` together hold with 95% confidence.
  explicit Standings(std::size_t entries);

  /// Every lineup has the reference.
  void add(Rounds lineup) { lineups_.push_back(std::move(lineup)); }

  [[nodiscard]] double reference_cost() const;
  /// Returns the entry's cost over the reference's, if it has run.
  [[nodiscard]] std::optional<Evidence> against_reference(std::size_t entry) const;

  /// These two need entries that have run.
  [[nodiscard]] bool can_tell_apart(std::size_t first, std::size_t second) const;
  [[nodiscard]] bool is_clearly_slower(std::size_t entry, std::size_t rival) const;

  /// Whether its interval is so narrow that more processes would tell the user nothing.
  [[nodiscard]] bool is_precise(std::size_t entry) const;

 private:
  [[nodiscard]] double lowest_cost(std::size_t entry) const;
  [[nodiscard]] std::optional<Evidence> contrast(std::size_t baseline, std::size_t entry) const;

  double alpha_;
  std::vector<Rounds> lineups_;
};

}  // namespace userbench
