#include "os/process/signals.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {
namespace {

constexpr std::array kWakingSignals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};

std::atomic<int> first_stop_signal{0};

void note_signal(int signal) {
  int none = 0;
  if (signal != SIGCHLD) first_stop_signal.compare_exchange_strong(none, signal);
}

bool is_ignored(int signal) {
  struct sigaction current{};
  sigaction(signal, nullptr, &current);
  return current.sa_handler == SIG_IGN;
}

bool has_ended(int child) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

/// A descriptor that is readable once the process ends. Before Linux 5.3, only SIGCHLD tells.
Descriptor end_of(int child) {
  constexpr long kPidfdOpen = 434;  // the oldest C library that we support has no name for it
  return Descriptor(static_cast<int>(syscall(kPidfdOpen, child, 0)));
}

template <class Items, class Test>
std::optional<std::size_t> index_of(const Items& items, const Test& test) {
  const auto found = std::ranges::find_if(items, test);
  if (found == items.end()) return std::nullopt;
  return static_cast<std::size_t>(found - items.begin());
}

timespec time_until(Clock::time_point deadline) {
  const auto left = std::max(deadline - Clock::now(), Clock::duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  return {.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(left - seconds).count()};
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  for (const int signal : kWakingSignals)
    if (signal != SIGHUP || !is_ignored(signal)) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If a standard stream is closed, a file or pipe would get its number and receive our messages.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
}

std::optional<int> stop_signal() {
  const int signal = first_stop_signal.load();
  return signal == 0 ? std::nullopt : std::optional(signal);
}

std::string signal_name(int signal) {
  constexpr auto kNames = std::to_array<std::pair<int, std::string_view>>({{SIGHUP, "SIGHUP"},
                                                                           {SIGINT, "SIGINT"},
                                                                           {SIGQUIT, "SIGQUIT"},
                                                                           {SIGILL, "SIGILL"},
                                                                           {SIGTRAP, "SIGTRAP"},
                                                                           {SIGABRT, "SIGABRT"},
                                                                           {SIGBUS, "SIGBUS"},
                                                                           {SIGFPE, "SIGFPE"},
                                                                           {SIGKILL, "SIGKILL"},
                                                                           {SIGSEGV, "SIGSEGV"},
                                                                           {SIGPIPE, "SIGPIPE"},
                                                                           {SIGTERM, "SIGTERM"},
                                                                           {SIGXCPU, "SIGXCPU"},
                                                                           {SIGXFSZ, "SIGXFSZ"}});
  for (const auto& [number, name] : kNames)
    if (number == signal) return std::string(name);
  return fmt::format("signal {}", signal);
}

std::optional<std::size_t> wait_for_any(std::span<const Awaited> awaited,
                                        Clock::time_point deadline) {
  // Signals are held back except inside ppoll, so none can slip in between a check and the sleep.
  sigset_t waking;
  sigset_t original;
  sigemptyset(&waking);
  for (const int signal : kWakingSignals) sigaddset(&waking, signal);
  pthread_sigmask(SIG_BLOCK, &waking, &original);
  sigset_t while_asleep = original;
  for (const int signal : kWakingSignals) sigdelset(&while_asleep, signal);

  std::vector<pollfd> descriptors;
  std::vector<Descriptor> ends;
  for (const Awaited& one : awaited) {
    descriptors.push_back({one.fd, POLLIN, 0});
    descriptors.push_back({ends.emplace_back(end_of(one.child)).get(), POLLIN, 0});
  }
  std::optional<std::size_t> ready;
  bool last_check = false;
  while (!ready && !last_check && !stop_signal()) {
    ready = index_of(awaited, [](const Awaited& one) { return has_ended(one.child); });
    if (ready) break;
    last_check = Clock::now() >= deadline;
    const timespec timeout = time_until(deadline);
    if (ppoll(descriptors.data(), descriptors.size(), &timeout, &while_asleep) <= 0) continue;
    if (const auto at = index_of(descriptors, [](const pollfd& one) { return one.revents != 0; }))
      ready = *at / 2;
  }
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return ready;
}

bool wait_readable(int fd, int child, Clock::time_point deadline) {
  pollfd descriptor{fd, POLLIN, 0};
  return wait_for_any(std::array{Awaited{fd, child}}, deadline) && poll(&descriptor, 1, 0) > 0;
}

}  // namespace userbench
