#include "run/workers/fork_server.hpp"

namespace userbench {
namespace {

/// Copies share their parent's addresses and hash seed, which could favour one variant throughout.
/// So the parent is replaced whenever that costs no more than this share of the time.
constexpr double kShareForRestarts = 0.1;

}  // namespace

bool ForkServer::can_share(const Launch& first, const Launch& second) {
  // Variables and pinning take effect as a process starts, and a folder can change later.
  return first.command == second.command && first.variables == second.variables &&
         first.instances.empty() && second.instances.empty();
}

ForkServer::ForkServer(Launch launch, Copies copies) : launch_(std::move(launch)), copies_(copies) {
  launch_.workspace.reset();
  launch_.side_variables.clear();
}

RemoteWorker* ForkServer::parent() {
  if (!obstacle_.empty()) return nullptr;
  if (copies_ == Copies::kEndTogether && starting_s_ < kShareForRestarts * seconds_since(started_))
    worker_.reset();
  if (worker_ && has_all_imports_) return &*worker_;

  const Clock::time_point now = Clock::now();
  const Outcome outcome = outcome_of([&] {
    if (!worker_) {
      worker_.emplace(launch_, "/dev/null", CaseDeadline(std::nullopt));
      started_ = now;
      starting_s_ = 0;
    }
    worker_->import(imports_);
  });
  starting_s_ += seconds_since(now);
  has_all_imports_ = true;
  if (outcome.status == Status::kOk && worker_) return &*worker_;
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  // If the cause is one that stops any worker, the first to start anew reports it.
  obstacle_ = outcome.error.empty() ? "the process to fork from ended" : outcome.error;
  worker_.reset();
  return nullptr;
}

void ForkServer::add_imports(std::vector<std::string> modules) {
  imports_ = std::move(modules);
  knows_imports_ = true;
  has_all_imports_ = false;
}

}  // namespace userbench
