#pragma once

#include "studies/experiment/turns.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

/// Profiles the lineups of two variants after their timed turns, to explain a change.
class CauseSearch {
 public:
  explicit CauseSearch(bool is_on) : is_on_(is_on) {}

  /// It goes off for good when a worker cannot be profiled.
  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] bool has_profiles() const { return !profiles_.empty(); }
  [[nodiscard]] bool wants_profiles() const;
  /// Says why it went off, unless a worker merely has no profiler.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  void profile(const Lineup& lineup, const TurnPlan& timed, std::mt19937& random);
  /// Adds the series `allocated` to each process, if all the workers can tell it.
  void add_allocations(const Lineup& lineup, std::vector<TimedProcess>& timed);

  [[nodiscard]] std::vector<Cause> causes(double change_ms, Blocks blocks) const;

 private:
  bool attempt(const std::function<void()>& work);

  bool is_on_;
  std::string failure_;
  std::vector<std::vector<Profile>> profiles_;
};

}  // namespace userbench
