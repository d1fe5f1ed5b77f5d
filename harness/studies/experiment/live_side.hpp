#pragma once

#include <optional>
#include <vector>

#include "run/workers/remote_instances.hpp"

namespace userbench {

/// One side of one case.
struct Variant {
  WorkerProgram worker;
  PlannedCase planned;
  /// Whether a step of several instances counts as the time in which they make one batch between
  /// them, and not as their mean.
  bool pools_instances = false;
};

/// Fresh processes of a variant. Once loaded they are stopped except during a call, and they end
/// with this object.
class LiveSide {
 public:
  LiveSide(const Variant& variant, const fs::path& log, const CaseDeadline& deadline);

  /// Another side can load between the two.
  void start_loading();
  void finish_loading();

  std::vector<double> step(int count);
  Profile profile(int count);
  /// Empty if the worker cannot tell.
  std::optional<Outputs> outputs(const OutputsRequest& request);

  [[nodiscard]] const Fields& environment() const { return environment_; }

 private:
  template <class Work>
  auto awake(const Work& work);

  Variant variant_;
  RemoteInstances instances_;
  Fields environment_;
};

}  // namespace userbench
