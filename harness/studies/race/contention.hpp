#pragma once

#include "studies/race/summary.hpp"

namespace userbench {

/// Says which entries of a race are still worth turns. Entries go by their position.
class Contention {
 public:
  /// An inaccurate entry cannot win, so it has only its heat unless `ranks_inaccurate`.
  Contention(const std::vector<Racer>& racers, Standings standings, bool ranks_inaccurate)
      : racers_(&racers), standings_(std::move(standings)), ranks_inaccurate_(ranks_inaccurate) {}

  /// Whether it is far behind an entry that is as accurate.
  [[nodiscard]] bool is_dropped(std::size_t index) const;
  /// An entry needs turns while it can win, and its place against the reference or another such
  /// entry is open. It comes back if its rival turns out to have been lucky.
  [[nodiscard]] bool needs_turns(std::size_t index) const;

 private:
  [[nodiscard]] auto positions() const { return std::views::iota(std::size_t{0}, racers_->size()); }
  [[nodiscard]] bool can_lose_to(std::size_t loser, std::size_t winner) const;
  [[nodiscard]] bool can_still_win(std::size_t index) const;

  const std::vector<Racer>* racers_;
  Standings standings_;
  bool ranks_inaccurate_;
};

}  // namespace userbench
