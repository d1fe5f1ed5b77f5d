#include "studies/race/contention.hpp"

namespace userbench {

/// An entry cannot lose to a less accurate one, which the user may not accept.
bool Contention::can_lose_to(std::size_t loser, std::size_t winner) const {
  const RaceEntry& own = racers_->at(loser).entry;
  const RaceEntry& other = racers_->at(winner).entry;
  const bool is_as_accurate = other.accurate || (!own.accurate && other.output_error &&
                                                 other.output_error <= own.output_error);
  return winner != loser && racers_->at(winner).is_ok() && is_as_accurate;
}

bool Contention::is_dropped(std::size_t index) const {
  return std::ranges::any_of(positions(), [&](std::size_t rival) {
    return can_lose_to(index, rival) && standings_.is_clearly_slower(index, rival);
  });
}

bool Contention::can_still_win(std::size_t index) const {
  const Racer& racer = racers_->at(index);
  return racer.is_ok() && (racer.entry.accurate || ranks_inaccurate_) && !is_dropped(index) &&
         std::ranges::none_of(positions(), [&](std::size_t rival) {
           return can_lose_to(index, rival) &&
                  standings_.settled_verdict(rival, index) == Verdict::kRegressed;
         });
}

bool Contention::needs_turns(std::size_t index) const {
  return can_still_win(index) && std::ranges::any_of(positions(), [&](std::size_t rival) {
           const bool competes = can_lose_to(index, rival) || can_lose_to(rival, index);
           return (rival == 0 || (competes && can_still_win(rival))) &&
                  !standings_.settled_verdict(rival, index);
         });
}

}  // namespace userbench
