#pragma once

#include <memory>

#include "studies/experiment/live_side.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {

/// Two live sides. An exception says which of them it came from.
class LivePair : public Pair {
 public:
  LivePair(const BothSides<Variant>& variants, const BothSides<fs::path>& logs,
           const CaseDeadline& deadline, std::size_t first);

  std::vector<double> step(std::size_t side, int count) override;
  Profile profile(std::size_t side, int count) override;
  std::optional<Outputs> outputs(std::size_t side) override;

  [[nodiscard]] const Fields& environment(std::size_t side) const {
    return sides_.at(side)->environment();
  }

 private:
  BothSides<std::unique_ptr<LiveSide>> sides_;
};

}  // namespace userbench
