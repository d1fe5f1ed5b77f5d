#include "run/steps/step_loop.hpp"

namespace userbench {
namespace {

void run_phase(Instances& instances, std::span<Pacer> pacers, Pacer::Phase phase,
               const std::function<void(double progress)>& observe) {
  std::size_t busy = 0;
  const auto start = [&](std::size_t index, std::optional<StepRequest> request) {
    if (!request && std::ranges::all_of(pacers, &Pacer::is_phase_over)) return;
    if (index == 0 && request) observe(pacers[index].progress());
    instances.start_steps(index, request ? *request : pacers[index].steps_while_waiting());
    ++busy;
  };
  std::vector<std::optional<StepRequest>> first_requests;
  for (Pacer& pacer : pacers) {
    pacer.begin(phase);
    first_requests.push_back(pacer.next_steps());
  }
  for (std::size_t index = 0; index < pacers.size(); ++index) start(index, first_requests[index]);
  while (busy > 0) {
    const Instances::Reply reply = instances.next_reply();
    --busy;
    pacers[reply.index].accept(reply);
    start(reply.index, pacers[reply.index].next_steps());
  }
}

}  // namespace

void run_steps(Instances& instances, std::span<Pacer> pacers, const PhaseObserver& observe) {
  const auto run = [&](Pacer::Phase phase, std::string_view name) {
    run_phase(instances, pacers, phase, [&](double progress) { observe(name, progress); });
  };
  run(Pacer::Phase::kWarmup, "warming up");
  run(Pacer::Phase::kTiming, "timing");
  run(Pacer::Phase::kProfiling, "profiling");
}

std::vector<Stepped> step_together(Instances& instances, int count) {
  std::vector<Stepped> replies(instances.count());
  const auto is_awaited = [](const Stepped& stepped) { return stepped.steps_ms.empty(); };
  RedoLimit redo_limit;
  for (bool was_paused = true; was_paused; redo_limit.note(was_paused)) {
    const PauseWatch pauses;
    was_paused = false;
    std::ranges::fill(replies, Stepped{});
    for (std::size_t index = 0; index < replies.size(); ++index)
      instances.start_steps(index, {.count = count});
    for (std::size_t busy = replies.size(); busy > 0; --busy) {
      const Instances::Reply reply = instances.next_reply();
      was_paused = was_paused || reply.was_continued || pauses.was_paused();
      Stepped& kept = replies[reply.index];
      if (is_awaited(kept)) kept = reply.stepped;
      if (std::ranges::none_of(replies, is_awaited)) continue;
      instances.start_steps(reply.index, {.count = waiting_steps(kept.steps_ms.back())});
      ++busy;
    }
  }
  return replies;
}

}  // namespace userbench
