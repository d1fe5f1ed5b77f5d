#include "os/process/caretaker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "base/text.hpp"
#include "os/files/bounded_log.hpp"
#include "os/files/folders.hpp"

namespace userbench {
namespace {

constexpr std::string_view kMarkName = "USERBENCH_JANITOR";

/// When the process started, in clock ticks since boot; 0 if it has gone.
std::int64_t start_time(int pid) {
  constexpr std::size_t kFieldAfterName = 19;
  const std::string stat = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::vector<std::string> fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  return fields.size() > kFieldAfterName ? parse_integer(fields[kFieldAfterName]).value_or(0) : 0;
}

/// Kills processes younger than the caretaker that have this variable. Returns whether any had it.
bool kill_marked(const std::string& assignment) {
  const std::int64_t since = start_time(getpid());
  bool found = false;
  for (const int pid : numbers_in("/proc")) {
    if (start_time(pid) < since) continue;
    const std::string variables = try_read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
    if (variables.find(assignment) != std::string::npos && kill(pid, SIGKILL) == 0) found = true;
  }
  return found;
}

/// Copies output until the `orders` pipe closes. Returns the last order: a group to kill, or 0.
int copy_until_dismissed(int orders, int output, BoundedLog& log) {
  int group = 0;
  while (true) {
    std::array<pollfd, 2> watched{{{orders, POLLIN, 0}, {output, POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0 && read(orders, &group, sizeof group) == 0) return group;
    log.copy_from(output);
  }
}

void serve(int orders, int output, int log_file, const std::string& mark, const Secrets& secrets) {
  fcntl(output, F_SETFL, O_NONBLOCK);
  BoundedLog log(log_file, secrets);
  if (const int group = copy_until_dismissed(orders, output, log); group > 0) kill(-group, SIGKILL);

  // The loops are bounded, as a process may be stuck in the kernel or may have dropped the mark.
  constexpr int kMostRounds = 200;
  const std::string assignment = fmt::format("{}={}", kMarkName, mark);
  for (int round = 0; round < kMostRounds && kill_marked(assignment); ++round) usleep(5000);
  for (int round = 0; round < kMostRounds && log.copy_from(output); ++round) {
  }
  log.close();
  // The Python engine has multiprocessing keep its sockets there.
  std::error_code absent;
  fs::remove_all(fs::temp_directory_path(absent) / ("pymp-" + mark), absent);
}

}  // namespace

Caretaker::Caretaker(const fs::path& log, const Secrets& secrets) {
  std::random_device random;
  mark_ = fmt::format("{:08x}{:08x}", random(), random());
  const Descriptor file = open_for_append(log);
  Pipe output = make_pipe();
  Pipe orders = make_pipe();
  pid_ = fork_helper("caretaker", {orders.read_end.get(), output.read_end.get(), file.get()}, [&] {
    serve(orders.read_end.get(), output.read_end.get(), file.get(), mark_, secrets);
  });
  output_ = std::move(output.write_end);
  orders_ = std::move(orders.write_end);
}

Command Caretaker::tended(Command command) const {
  command.variables[std::string(kMarkName)] = mark_;
  command.descriptors[STDOUT_FILENO] = command.descriptors[STDERR_FILENO] = output_.get();
  return command;
}

void Caretaker::watch_group(int leader) {
  write_all(orders_.get(), {reinterpret_cast<const char*>(&leader), sizeof leader});
}

void Caretaker::finish() {
  if (!orders_) return;
  watch_group(0);  // the group's id may belong to another process by now
  orders_ = {};
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace userbench
