#include "run/commands/script.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "protocol/messages.hpp"
#include "run/python.hpp"

namespace userbench {
namespace {

/// The supervisor limits the time, so this waits for as long as the process lives.
bool wait_while_alive(int fd, int pid) {
  return wait_readable(fd, pid, Clock::now() + std::chrono::years(1));
}

/// The kernel chooses a name that is in no folder, so nothing is left behind.
std::pair<Descriptor, std::string> listen_unnamed() {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener.get(), generic, sizeof address.sun_family) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 || getsockname(listener.get(), generic, &size) != 0)
    throw Failure("cannot listen for the script's steps: {}", errno_text());
  return {std::move(listener), &address.sun_path[1]};
}

/// Any user can call such a name.
bool is_from_our_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/// Returns the variables that make each Python process of a command import the hook.
Variables hook_variables() {
  const fs::path file = program_folder().parent_path() / "lib/libuserbench-hook.so";
  // LD_PRELOAD cannot quote a space in a path, so the library goes by a descriptor of ours.
  static const Descriptor library(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (library.get() < 0)
    throw Failure("cannot open {}: {}; install userbench again", file.string(), errno_text());
  const std::string folder = python_engine_folder() / "hook";
  Variables given = environment_variables();
  const std::string preloaded = fmt::format("/proc/{}/fd/{}", getpid(), library.get());
  return {{"USERBENCH_HOOK", folder},
          {"PYTHONPATH", join_by_colon(folder, given["PYTHONPATH"])},
          {"LD_PRELOAD", join_by_colon(given["LD_PRELOAD"], preloaded)},
          // A sanitized program would otherwise refuse to start beside a preloaded library.
          {"ASAN_OPTIONS", join_by_colon("verify_asan_link_order=0", given["ASAN_OPTIONS"])}};
}

}  // namespace

Script::Script(const RelayOrder& order, Variables variables) {
  const auto [listener, name] = listen_unnamed();
  variables.merge(hook_variables());
  variables["USERBENCH_SCRIPT"] = dump_line({{"socket", name},
                                             {"step", order.step},
                                             {"threads", order.threads},
                                             {"places_threads", order.places_threads},
                                             {"fixes", order.fixes}});
  pid_ = Spawner(order.words, std::move(variables)).start();
  wait_for_ranks(listener.get());
}

void Script::wait_for_ranks(int listener) {
  while (ranks_.empty() || std::ssize(ranks_) < greeting().value("ranks", 1)) {
    if (!wait_while_alive(listener, pid_)) {
      wait_for_end();
      return;
    }
    Rank rank{Descriptor(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC))};
    if (is_from_our_user(rank.socket.get())) rank.greeting = receive(rank);
    may_only_infer_ = may_only_infer_ || rank.greeting.contains("may_only_infer");
    if (!rank.greeting.contains("loaded")) continue;
    const bool is_first = rank.greeting.value("rank", 0) == 0;
    ranks_.insert(is_first ? ranks_.begin() : ranks_.end(), std::move(rank));
  }
}

Json Script::receive(Rank& rank) const {
  while (true) {
    if (const std::optional<std::string> line = rank.reader.take_line()) {
      Json message = parse_json(*line, "the script's reply");
      throw_if_error(message);
      return message;
    }
    if (!wait_while_alive(rank.socket.get(), pid_) || !rank.reader.fill()) return nullptr;
  }
}

Json Script::step(const Json& request) {
  // All ranks must take the same steps, and only the first records them.
  for (Json own = request; const Rank& rank : ranks_) {
    write_to_pipe(rank.socket.get(), dump_line(own) + '\n');
    own["is_bystander"] = true;
  }
  Json reply;
  std::vector<double> slowest_ms(request.at("count").get<std::size_t>());
  const std::size_t wanted = slowest_ms.size();
  for (Rank& rank : ranks_) {
    Json own = receive(rank);
    if (own.is_null()) own = Json::object();
    const auto steps_ms = own.value("steps_ms", std::vector<double>{});
    slowest_ms.resize(std::min(slowest_ms.size(), steps_ms.size()));
    for (std::size_t index = 0; index < slowest_ms.size(); ++index)
      slowest_ms[index] = std::max(slowest_ms[index], steps_ms[index]);
    if (reply.is_null()) reply = std::move(own);
  }
  reply["steps_ms"] = slowest_ms;
  if (slowest_ms.size() < wanted) wait_for_end();
  return reply;
}

void Script::wait_for_end() {
  ranks_.clear();
  wait_for_success(pid_);
}

Json Script::samples(const Json& request) {
  for (const Rank& rank : ranks_) write_to_pipe(rank.socket.get(), dump_line(request) + '\n');
  std::vector<Json> replies;
  for (Rank& rank : ranks_) replies.push_back(receive(rank));
  const auto has_samples = [](const Json& reply) { return reply.contains("outputs"); };
  if (!std::ranges::all_of(replies, has_samples)) wait_for_end();
  return takes_steps() ? replies.front() : Json{{"outputs", Json::array()}};
}

Json Script::profile(const Json& request) {
  write_to_pipe(ranks_.front().socket.get(), dump_line(request) + '\n');
  Json reply = receive(ranks_.front());
  if (reply.is_null()) throw Failure("the script ended while it was asked for its profile");
  return reply;
}

}  // namespace userbench
