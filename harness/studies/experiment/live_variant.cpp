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

void LiveVariant::start(const fs::path& log, const CaseDeadline& deadline, ForkParent parent) {
  parent_ = std::move(parent);
  facts_.named_files = content_hashes(variant_.spec.named_files());
  taking_blame(
      [&] { workers_.emplace(variant_.spec.launch(), log, deadline, parent_.worker.get()); });
}

void LiveVariant::start_describing() {
  taking_blame([&] { workers_->at(0).start_describing(); });
}

void LiveVariant::start_loading() {
  taking_blame([&] {
    const Description description = workers_->describe(variant_.spec.settings.allocator).front();
    facts_.environment = description.environment;
    facts_.environment.merge(variant_.spec.variable_hashes());
    // A stand-in can record only what the runtime of its file can.
    const Engine runner = variant_.spec.runner();
    abilities_ = runner.has_stand_in ? runner.abilities() : description.abilities;
    if (driver_->needs_loading()) workers_->start_loading(staged_.request);
  });
}

void LiveVariant::finish_loading() {
  awake([&] {
    if (driver_->needs_loading())
      facts_.loaded = staged_.completed(workers_->finish_loading().front());
    facts_.prepare_s = staged_.export_s() + (facts_.loaded.load_ms / 1e3);
  });
}

void LiveVariant::load(const fs::path& log, const CaseDeadline& deadline) {
  prepare(log, deadline);
  start(log, deadline);
  start_loading();
  finish_loading();
}

void LiveVariant::note(const Stepped& reply, double seconds) {
  if (!std::exchange(has_stepped_, true))
    facts_.prepare_s = std::max(facts_.prepare_s + seconds, staged_.compile_s.value_or(0));
  for (const double ms : reply.steps_ms)
    if (facts_.first_steps_ms.size() < kWarmupSteps) facts_.first_steps_ms.push_back(ms);
  if (!reply.sources.files.empty()) facts_.loaded.sources = reply.sources;
  for (const std::string& sentence : reply.notes)
    if (!has_item(facts_.loaded.notes, sentence)) facts_.loaded.notes.push_back(sentence);
  facts_.peak_bytes = reply.peak_rss_bytes.value_or(facts_.peak_bytes);
  facts_.batches_ahead = std::max(facts_.batches_ahead, reply.batches_ahead);
}

Turn LiveVariant::run_turn(int count) {
  const Stopwatch watch;
  Turn turn = driver_->take_turn(*workers_, variant_.spec, count);
  if (turn.steps_ms.empty())
    turn.steps_ms.assign(static_cast<std::size_t>(count), watch.seconds() * 1e3 / count);
  note(turn.reply, watch.seconds());
  facts_.warning = turn.warning;
  facts_.steps_run += count;
  facts_.last_step_ms = turn.steps_ms.back();
  return turn;
}

Turn LiveVariant::take_turn(int count, int lead_in) {
  Turn turn;
  awake([&] {
    if (lead_in > 0) run_turn(lead_in);
    turn = run_turn(count);
  });
  return turn;
}

OutputTrace LiveVariant::trace_outputs(int losses) {
  OutputTrace trace;
  if (!driver_->needs_loading()) return trace;
  // Only the first instance takes these steps, so they are a warm-up only if it is the only one.
  const bool warms_up = workers_->count() == 1 && driver_->times_steps(variant_.spec);
  const auto step = [&](const StepRequest& request) {
    const Stopwatch watch;
    Stepped reply = workers_->at(0).step(request);
    note(reply, watch.seconds());
    facts_.steps_run += warms_up ? request.count : 0;
    facts_.last_step_ms = reply.steps_ms.back();
    return reply;
  };
  awake([&] {
    const Settings settings = variant_.spec.settings.completed_by(facts_.loaded.settings);
    trace =
        userbench::trace_outputs(workers_->at(0), facts_.loaded, settings.trains(), step, losses);
  });
  return trace;
}

std::optional<std::string> LiveVariant::look_for_lost_values() {
  std::optional<std::string> warning;
  if (driver_->needs_loading())
    awake([&] { warning = userbench::look_for_lost_values(workers_->at(0), variant_.spec); });
  return warning;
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
  if (!abilities_ || !has_item(abilities_->records, "memory")) return std::nullopt;
  return record(1, {.memory = true, .trace = false}).allocated_bytes;
}

std::vector<std::string> LiveVariant::imports() {
  std::vector<std::string> modules;
  awake([&] { modules = workers_->at(0).imports(); });
  return modules;
}

}  // namespace userbench
