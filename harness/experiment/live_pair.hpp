#pragma once

#include <memory>

#include "experiment/turns.hpp"
#include "runner/remote_worker.hpp"

namespace userbench {

/// One side of one case.
struct Variant {
  WorkerProgram worker;
  PlannedCase planned;
};

/// Two fresh worker processes. Both are stopped except during a call, and both end with this
/// object. An exception says which side it came from.
class LivePair : public Pair {
 public:
  LivePair(const BothSides<Variant>& variants, const CaseFiles& files, const CaseDeadline& deadline,
           std::size_t first);

  std::vector<double> step(std::size_t side, int count) override;
  Profile profile(std::size_t side, int count) override;
  std::optional<Outputs> outputs(std::size_t side) override;

  [[nodiscard]] const Fields& environment(std::size_t side) const { return environments_.at(side); }

 private:
  template <class Work>
  void blaming(std::size_t side, const Work& work);
  template <class Work>
  void in_turn(std::size_t side, const Work& work);

  BothSides<std::unique_ptr<RemoteWorker>> workers_;
  BothSides<Fields> environments_;
};

}  // namespace userbench
