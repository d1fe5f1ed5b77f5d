#include "studies/experiment/live_variant.hpp"

#include "os/process/pauses.hpp"

namespace userbench {

void LiveVariant::taking_blame(const std::function<void()>& work) {
  const Outcome outcome = outcome_of(work);
  has_failed_ = has_failed_ || outcome.status != Status::kOk;
  outcome.throw_unless_ok(variant_.name.empty() ? "" : variant_.name + ": ");
}

void LiveVariant::awake(const std::function<void()>& work) {
  taking_blame([&] {
    workers_->resume();
    work();
    workers_->pause();
  });
}

void LiveVariant::prepare(const fs::path& log, const CaseDeadline& deadline) {
  taking_blame([&] { staged_ = stage(variant_.spec, log, deadline); });
}

void LiveVariant::start(const fs::path& log, const CaseDeadline& deadline, RemoteWorker* parent) {
  taking_blame([&] { workers_.emplace(variant_.spec.launch(), log, deadline, parent); });
}

void LiveVariant::start_loading() {
  taking_blame([&] {
    description_ = workers_->describe(variant_.spec.settings.allocator).front();
    if (driver_->needs_loading()) workers_->start_loading(staged_.request);
  });
}

void LiveVariant::finish_loading() {
  awake([&] {
    if (driver_->needs_loading()) loaded_ = staged_.completed(workers_->finish_loading().front());
  });
}

Turn LiveVariant::take_turn(int count) {
  Turn turn;
  awake([&] {
    const Stopwatch watch;
    turn = driver_->take_turn(*workers_, variant_.spec, count);
    if (!first_turn_s_) first_turn_s_ = watch.seconds();
    warning_ = turn.warning;
    if (!turn.sources.empty()) loaded_.sources = turn.sources;
    if (turn.steps_ms.empty())
      turn.steps_ms.assign(static_cast<std::size_t>(count), watch.seconds() * 1e3 / count);
  });
  return turn;
}

Profile LiveVariant::record(int count, const RecordOptions& options) {
  Profile profile;
  awake([&] {
    Worker& worker = workers_->at(0);
    worker.step({.count = count, .record = true, .options = options});
    profile = worker.profile({});
  });
  return profile;
}

Profile LiveVariant::profile(int count) { return record(count, {.shapes = true, .trace = false}); }

std::optional<std::int64_t> LiveVariant::allocated_bytes() {
  const std::optional<Abilities>& abilities = description_.abilities;
  if (!abilities || !has_item(abilities->records, "memory")) return std::nullopt;
  return record(1, {.memory = true, .trace = false}).allocated_bytes;
}

std::vector<std::string> LiveVariant::imports() {
  std::vector<std::string> modules;
  awake([&] { modules = workers_->at(0).imports(); });
  return modules;
}

Outputs LiveVariant::outputs(const OutputsRequest& request) {
  Outputs outputs;
  if (!driver_->needs_loading()) return outputs;
  awake([&] {
    const Outcome outcome = outcome_of([&] { outputs = workers_->at(0).outputs(request); });
    if (outcome.status != Status::kUnsupported) outcome.throw_unless_ok();
  });
  return outputs;
}

}  // namespace userbench
