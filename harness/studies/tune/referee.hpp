#pragma once

#include <functional>
#include <memory>
#include <random>

#include "studies/tune/search.hpp"

namespace userbench {

/// What a change must gain to be worth a setting.
inline constexpr double kSmallestGain = 0.02;

/// Keeps the best candidate's processes alive, and has each challenger take turns with them.
class LiveReferee : public Referee {
 public:
  /// Starts the stock run, and throws if that fails or has no outputs to check others by. `report`
  /// hears of each attempt.
  LiveReferee(const TuningSpace& space, CaseFiles files, double budget_s,
              std::function<void(const Attempt&)> report);

  [[nodiscard]] bool has_time() const override;
  /// Throws if the best one fails, which leaves nothing to measure against.
  Attempt challenge(const std::string& flags, const std::string& change) override;

  [[nodiscard]] const Fields& stock_environment() const { return stock_environment_; }
  [[nodiscard]] double stock_ms() const { return stock_.step_ms; }

 private:
  struct Cost {
    /// Starting, loading and warming up.
    double setup_s = 0;
    double step_ms = 0;
  };

  struct Contestant {
    std::unique_ptr<LiveSide> side;
    Cost cost;
    Outputs outputs;
  };

  Contestant start(const Variant& variant, const CaseDeadline& deadline);
  double turn_of_best(int block);
  void check_outputs(const Outputs& outputs, Attempt& attempt) const;
  void race(Contestant& challenger, Attempt& attempt);
  [[nodiscard]] double search_s() const;

  const TuningSpace& space_;
  CaseFiles files_;
  double budget_s_;
  std::function<void(const Attempt&)> report_;
  Stopwatch watch_;
  Contestant best_;
  Cost stock_;
  Outputs stock_outputs_;
  Fields stock_environment_;
  double last_attempt_s_ = 0;
  bool has_lost_best_ = false;
  std::mt19937 random_{std::random_device{}()};
};

}  // namespace userbench
