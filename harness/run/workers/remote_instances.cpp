#include "run/workers/remote_instances.hpp"

#include "base/sequences.hpp"

namespace userbench {

RemoteInstances::RemoteInstances(const Launch& launch, const fs::path& log,
                                 const CaseDeadline& deadline, RemoteWorker* parent) {
  for (const Placement& placement :
       launch.instances.empty() ? std::vector<Placement>(1) : launch.instances) {
    const fs::path own_log =
        workers_.empty()
            ? log
            : log.parent_path() / fmt::format("{}-{}.txt", log.stem().string(), workers_.size());
    start_placed(placement, [&] { workers_.emplace_back(launch, own_log, deadline, parent); });
  }
}

std::vector<Loaded> RemoteInstances::load(const LoadRequest& request) {
  start_loading(request);
  return finish_loading();
}

void RemoteInstances::start_loading(const LoadRequest& request) {
  for (RemoteWorker& worker : workers_) worker.start_loading(request);
}

std::vector<Loaded> RemoteInstances::finish_loading() {
  return mapped(workers_, &RemoteWorker::finish_loading);
}

void RemoteInstances::start_steps(std::size_t index, const StepRequest& request) {
  workers_.at(index).start_steps(request);
  busy_.push_back(index);
}

Instances::Reply RemoteInstances::next_reply() {
  std::vector<Awaited> awaited =
      mapped(busy_, [&](const std::size_t index) { return workers_[index].awaited(); });
  constexpr std::chrono::milliseconds kTimeBetweenLooks{20};
  RemoteWorker& first = workers_[busy_.front()];
  while (first.wants_watching() && !stop_signal() && Clock::now() < first.reply_deadline() &&
         !wait_for_any(awaited, Clock::now() + kTimeBetweenLooks))
    for (const std::size_t index : busy_) workers_[index].look_at_children();
  // When none is ready in time, waiting for the first one throws with the reason.
  const std::size_t index = busy_[wait_for_any(awaited, first.reply_deadline()).value_or(0)];
  std::erase(busy_, index);
  Stepped stepped = workers_[index].finish_steps();
  return {index, std::move(stepped), workers_[index].was_continued()};
}

void RemoteInstances::pause() {
  for (RemoteWorker& worker : workers_) worker.pause();
}

void RemoteInstances::resume() {
  for (RemoteWorker& worker : workers_) worker.resume();
}

std::unique_ptr<Instances> start_remote(const Launch& launch, const fs::path& log,
                                        const CaseDeadline& deadline) {
  return std::make_unique<RemoteInstances>(launch, log, deadline);
}

}  // namespace userbench
