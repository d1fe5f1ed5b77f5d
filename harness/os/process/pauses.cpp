#include "os/process/pauses.hpp"

#include <atomic>
#include <csignal>
#include <ctime>
#include <mutex>

namespace userbench {
namespace {

/// This is far more than preemption between the two clock readings of time_slept() could add.
constexpr std::chrono::milliseconds kShortestSuspend{250};

std::atomic<std::int64_t> continuations{0};
std::atomic<Clock::rep> last_seen_running{0};
std::atomic<Clock::rep> stopped_for{0};

Clock::rep ticks_now() { return Clock::now().time_since_epoch().count(); }

void note_continuation(int /*signal*/) {
  const Clock::rep now = ticks_now();
  stopped_for += now - last_seen_running.exchange(now);
  ++continuations;
}

void listen_for_continuation() {
  struct sigaction action{};
  action.sa_handler = note_continuation;
  action.sa_flags = SA_RESTART;
  sigaction(SIGCONT, &action, nullptr);
}

/// The steady clock stands still while the machine is suspended, and CLOCK_BOOTTIME does not.
Clock::duration time_slept() {
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return std::chrono::seconds(since_boot.tv_sec) + std::chrono::nanoseconds(since_boot.tv_nsec) -
         Clock::now().time_since_epoch();
}

}  // namespace

PauseWatch::PauseWatch() : continuations_(continuations), slept_(time_slept()) {
  last_seen_running = ticks_now();
  static std::once_flag listening;
  std::call_once(listening, listen_for_continuation);
}

bool PauseWatch::was_paused() const {
  return continuations != continuations_ || time_slept() - slept_ > kShortestSuspend;
}

Clock::duration time_stopped() { return Clock::duration(stopped_for.load()); }

}  // namespace userbench
