#pragma once

#include "run/workers/remote_instances.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {

/// One of the cases that an experiment compares.
struct Variant {
  /// Errors start with this name, unless it is empty.
  std::string name;
  CaseSpec spec;
};

/// Fresh processes of a variant. Once loaded they are stopped except during a call, because an idle
/// worker's threads spin. They end with this object.
class LiveVariant : public Contender {
 public:
  LiveVariant(Variant variant, Driver& driver) : variant_(std::move(variant)), driver_(&driver) {}

  /// These three come first. Several variants can go through each together, which saves time.
  void start(const fs::path& log, const CaseDeadline& deadline, RemoteWorker* parent = nullptr);
  void start_loading();
  void finish_loading();

  Turn take_turn(int count) override;
  Profile profile(int count) override;
  /// Records one step, and returns the bytes of the tensors that it made, if the worker can tell.
  std::optional<std::int64_t> allocated_bytes();
  std::vector<std::string> imports();
  /// Returns no tensors if the worker cannot tell.
  Outputs outputs(const OutputsRequest& request);

  [[nodiscard]] const Fields& environment() const { return description_.environment; }
  [[nodiscard]] const Loaded& loaded() const { return loaded_; }
  /// Whether one of its calls has thrown.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  Profile record(int count, const RecordOptions& options);
  void taking_blame(const std::function<void()>& work);
  void awake(const std::function<void()>& work);

  Variant variant_;
  Driver* driver_;
  std::optional<RemoteInstances> workers_;
  Description description_;
  Loaded loaded_;
  bool has_failed_ = false;
};

}  // namespace userbench
