#include "run/workers/fork_pool.hpp"

namespace userbench {
namespace {

constexpr double kShareForRestarts = 0.1;
/// Each takes as much memory as a small model does.
constexpr std::size_t kMostServers = 3;

}  // namespace

bool ForkPool::can_share(const Launch& first, const Launch& second) {
  // Variables and pinning take effect as a process starts, and a folder can change later.
  return first.command == second.command && first.variables == second.variables &&
         first.instances.empty() && second.instances.empty();
}

ForkPool::Server& ForkPool::server_for(const Launch& launch, Role role) {
  const auto known = std::ranges::find_if(servers_, [&](const Server& server) {
    return server.role == role && can_share(server.launch, launch);
  });
  if (known != servers_.end()) {
    servers_.splice(servers_.begin(), servers_, known);
  } else {
    if (servers_.size() == kMostServers) servers_.pop_back();
    servers_.push_front({{.command = launch.command, .variables = launch.variables}, role});
  }
  return servers_.front();
}

void ForkPool::attempt(Server& server, const std::function<void()>& work) {
  const Clock::time_point now = Clock::now();
  const Outcome outcome = outcome_of(work);
  server.starting_s += seconds_since(now);
  if (outcome.status == Status::kOk) return;
  if (outcome.status == Status::kInterrupted) outcome.throw_unless_ok();
  // If the cause is one that stops any worker, the first to start anew reports it.
  server.parent = {.obstacle =
                       outcome.error.empty() ? "the process to fork from ended" : outcome.error};
}

void ForkPool::prepare(const Launch& launch, Role role) {
  if (!launch.instances.empty()) return;
  Server& server = server_for(launch, role);
  if (!server.parent.obstacle.empty() || server.is_importing || server.has_all_imports) return;
  attempt(server, [&] {
    if (!server.parent.worker) {
      server.started = Clock::now();
      server.parent.worker =
          std::make_shared<RemoteWorker>(server.launch, "/dev/null", CaseDeadline(std::nullopt));
    }
    // A model that allows no imports may set variables which the compiler reads as it is imported.
    server.parent.worker->start_importing(imports_, role == Role::kCompiler && !imports_.empty());
    server.is_importing = server.has_all_imports = true;
  });
}

ForkParent ForkPool::parent(const Launch& launch, Role role) {
  if (!launch.instances.empty()) return {.obstacle = "the processes are pinned to cores"};
  prepare(launch, role);
  Server& server = server_for(launch, role);
  if (std::exchange(server.is_importing, false))
    attempt(server, [&] { server.parent.worker->finish_importing(); });
  return server.parent;
}

void ForkPool::renew_where_cheap() {
  std::erase_if(servers_, [](const Server& server) {
    return server.parent.worker &&
           server.starting_s < kShareForRestarts * seconds_since(server.started);
  });
}

void ForkPool::expect_imports(std::vector<std::string> modules) {
  imports_ = std::move(modules);
  for (Server& server : servers_) server.has_all_imports = false;
}

void ForkPool::learn_imports(std::vector<std::string> modules) {
  // A worker names none if they must not come before its own code, and then nor must the guess.
  if (modules.empty() && !imports_.empty()) servers_.clear();
  expect_imports(std::move(modules));
  knows_imports_ = true;
}

}  // namespace userbench
