#pragma once

#include "run/exports/staging.hpp"
#include "run/workers/remote_instances.hpp"
#include "studies/experiment/contender.hpp"

namespace userbench {

/// Fresh processes of a variant. Once loaded they are stopped except during a call, because an idle
/// worker's threads spin. They end with this object.
class LiveVariant : public Contender {
 public:
  LiveVariant(Variant variant, Driver& driver) : variant_(std::move(variant)), driver_(&driver) {}

  /// These four come first. Several variants can go through each together, which saves time.
  void prepare(const fs::path& log, const CaseDeadline& deadline);
  void start(const fs::path& log, const CaseDeadline& deadline, ForkParent parent = {});
  void start_loading();
  void finish_loading();
  /// After start(), this lets a command or an interpreter get going beside others.
  void start_describing();
  /// Does all four.
  void load(const fs::path& log, const CaseDeadline& deadline);

  Turn take_turn(int count, int lead_in = 0) override;
  [[nodiscard]] const ProcessFacts& facts() const override { return facts_; }
  OutputTrace trace_outputs(int losses) override;
  std::optional<std::string> look_for_lost_values() override;
  Profile profile(int count) override;
  std::optional<std::int64_t> allocated_bytes() override;

  Profile record(int count, const RecordOptions& options);
  std::vector<std::string> imports();
  /// Whether one of its calls has thrown.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void taking_blame(const std::function<void()>& work);
  void awake(const std::function<void()>& work);
  Turn run_turn(int count);
  void note(const Stepped& reply, double seconds);

  Variant variant_;
  Driver* driver_;
  ForkParent parent_;
  std::optional<RemoteInstances> workers_;
  std::optional<Abilities> abilities_;
  Staged staged_;
  ProcessFacts facts_;
  bool has_stepped_ = false;
  bool has_failed_ = false;
};

}  // namespace userbench
