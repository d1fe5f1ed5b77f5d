#include "run/workers/remote_instances.hpp"

#include <fmt/format.h>

namespace userbench {

RemoteInstances::RemoteInstances(const WorkerProgram& program, const Launch& launch,
                                 const fs::path& log, const CaseDeadline& deadline) {
  const WorkerProgram launched = program.launched_as(launch);
  for (const Placement& placement :
       launch.instances.empty() ? std::vector<Placement>(1) : launch.instances) {
    const fs::path own_log =
        workers_.empty()
            ? log
            : log.parent_path() / fmt::format("{}-{}.txt", log.stem().string(), workers_.size());
    start_placed(placement, [&] { workers_.emplace_back(launched, own_log, deadline); });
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
  std::vector<Loaded> all;
  all.reserve(workers_.size());
  for (RemoteWorker& worker : workers_) all.push_back(worker.finish_loading());
  return all;
}

void RemoteInstances::start_steps(std::size_t index, const StepRequest& request) {
  workers_.at(index).start_steps(request);
  busy_.push_back(index);
}

Instances::Reply RemoteInstances::next_reply() {
  std::vector<Awaited> awaited;
  awaited.reserve(busy_.size());
  for (const std::size_t index : busy_) awaited.push_back(workers_[index].awaited());
  // When none is ready in time, it is the first that says why.
  const std::size_t index =
      busy_[wait_for_any(awaited, workers_[busy_.front()].reply_deadline()).value_or(0)];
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

InstancesFactory remote_instances(WorkerProgram program) {
  return [program = std::move(program)](const Launch& launch, const fs::path& log,
                                        const CaseDeadline& deadline) {
    return std::make_unique<RemoteInstances>(program, launch, log, deadline);
  };
}

}  // namespace userbench
