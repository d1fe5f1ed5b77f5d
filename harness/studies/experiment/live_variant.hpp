#pragma once

#include "run/exports/staging.hpp"
#include "run/workers/remote_instances.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {

/// One of the cases that an experiment compares.
struct Variant {
  /// Errors start with this name, unless it is empty.
  std::string name;
  CaseSpec spec;
  /// If this is given, its output goes there and not to the experiment's folder.
  fs::path log;
};

/// Fresh processes of a variant. Once loaded they are stopped except during a call, because an idle
/// worker's threads spin. They end with this object.
class LiveVariant : public Contender {
 public:
  LiveVariant(Variant variant, Driver& driver) : variant_(std::move(variant)), driver_(&driver) {}

  /// These four come first. Several variants can go through each together, which saves time.
  void prepare(const fs::path& log, const CaseDeadline& deadline);
  void start(const fs::path& log, const CaseDeadline& deadline, RemoteWorker* parent = nullptr);
  void start_loading();
  void finish_loading();

  Turn take_turn(int count) override;
  Profile profile(int count) override;
  Profile record(int count, const RecordOptions& options);
  /// Records one step, and returns the bytes of the tensors that it made, if the worker can tell.
  std::optional<std::int64_t> allocated_bytes();
  std::vector<std::string> imports();
  /// Returns no tensors if the worker cannot tell.
  Outputs outputs(const OutputsRequest& request);

  [[nodiscard]] const Fields& environment() const { return description_.environment; }
  [[nodiscard]] const Loaded& loaded() const { return loaded_; }
  /// Returns the time of its exports when they were made, of loading, and of its first turn.
  [[nodiscard]] double prepare_s() const {
    return staged_.export_s() + (loaded_.load_ms / 1e3) + first_turn_s_.value_or(0);
  }
  /// Returns the warning of its last turn, if that had one.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  /// Whether one of its calls has thrown.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void taking_blame(const std::function<void()>& work);
  void awake(const std::function<void()>& work);

  Variant variant_;
  Driver* driver_;
  std::optional<RemoteInstances> workers_;
  Description description_;
  Staged staged_;
  Loaded loaded_;
  std::optional<double> first_turn_s_;
  std::string warning_;
  bool has_failed_ = false;
};

}  // namespace userbench
