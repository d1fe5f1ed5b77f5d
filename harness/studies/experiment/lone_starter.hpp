#pragma once

#include <deque>

#include "os/process/pauses.hpp"
#include "studies/experiment/live_variant.hpp"

namespace userbench {

/// Keeps one variant's processes alive at a time, for those that need the same port or most of
/// a memory. A call to another variant ends them, and starts and warms up that one's.
class LoneStarter : public Starter {
 public:
  LoneStarter(const std::vector<Variant>& variants, Driver& driver);

  Lineup start(const StartRequest& request) override;
  std::optional<std::size_t> end() override;
  [[nodiscard]] double lineup_s() const override { return watch_.seconds(); }
  [[nodiscard]] double pending_s() const override {
    return last_start_s_ * static_cast<double>(request_.positions.size() - (live_ ? 1 : 0));
  }

 private:
  class Lone : public Contender {
   public:
    Lone(LoneStarter& starter, std::size_t position, Variant variant)
        : starter_(&starter), position_(position), variant_(std::move(variant)) {}

    Turn take_turn(int count, int lead_in) override;
    [[nodiscard]] const ProcessFacts& facts() const override { return facts_; }
    OutputTrace trace_outputs(int losses) override;
    std::optional<std::string> look_for_lost_values() override;
    Profile profile(int count) override { return warm().profile(count); }

   private:
    LiveVariant& fresh();
    LiveVariant& warm();

    LoneStarter* starter_;
    std::size_t position_;
    Variant variant_;
    /// These outlast its processes, so that a later lineup is planned without starting any.
    ProcessFacts facts_;
    std::optional<std::optional<std::string>> lost_values_;
  };

  Driver* driver_;
  std::deque<Lone> variants_;
  StartRequest request_;
  Stopwatch watch_;
  std::optional<LiveVariant> live_;
  std::size_t live_position_ = 0;
  double last_start_s_ = 0;
};

}  // namespace userbench
