#include "system/signals.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string_view>
#include <utility>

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
  for (const int signal : kWakingSignals) {
    if (signal != SIGHUP || !is_ignored(signal)) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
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
  for (const auto& [number, name] : kNames) {
    if (number == signal) return std::string(name);
  }
  return fmt::format("signal {}", signal);
}

bool wait_readable(int fd, int child, Clock::time_point deadline) {
  // Signals are held back except inside ppoll, so none can slip in between a check and the sleep.
  sigset_t waking;
  sigset_t original;
  sigemptyset(&waking);
  for (const int signal : kWakingSignals) sigaddset(&waking, signal);
  pthread_sigmask(SIG_BLOCK, &waking, &original);
  sigset_t while_asleep = original;
  for (const int signal : kWakingSignals) sigdelset(&while_asleep, signal);

  bool readable = false;
  bool last_look = false;
  while (!readable && !last_look && !stop_signal()) {
    last_look = has_ended(child) || Clock::now() >= deadline;
    const timespec timeout = last_look ? timespec{} : time_until(deadline);
    pollfd watched{.fd = fd, .events = POLLIN, .revents = 0};
    readable = ppoll(&watched, 1, &timeout, &while_asleep) > 0;
  }
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
  return readable;
}

}  // namespace userbench
