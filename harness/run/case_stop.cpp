#include "run/case_stop.hpp"

#include "base/text.hpp"
#include "os/process/secrets.hpp"
#include "protocol/worker.hpp"

namespace userbench {
namespace {

constexpr std::chrono::minutes kLongestSilence{10};

/// A model chooses these words, and they go in the result.
std::string reason_of(const std::exception& error) {
  constexpr std::size_t kLongest = 20'000;
  return std::string(truncate_to_width(Secrets().hide(error.what()), kLongest));
}

}  // namespace

CaseDeadline::CaseDeadline(std::optional<double> timeout_s, Clock::time_point start)
    : timeout_s_(timeout_s), start_(start) {}

CaseDeadline CaseDeadline::for_each_wait(double seconds) {
  CaseDeadline deadline(std::nullopt);
  deadline.wait_s_ = seconds;
  return deadline;
}

Clock::time_point CaseDeadline::limit(Clock::time_point waiting_since) const {
  const Clock::duration wait = wait_s_ ? to_duration(*wait_s_) : kLongestSilence;
  return (timeout_s_ ? start_ + to_duration(*timeout_s_) : waiting_since + wait) +
         (time_stopped() - stopped_before_);
}

void CaseDeadline::check(Clock::time_point waiting_since, Clock::time_point now) const {
  if (const std::optional<int> signal = stop_signal())
    throw CaseStop(Status::kInterrupted, "stopped by " + signal_name(*signal));
  if (now < limit(waiting_since)) return;
  if (wait_s_) throw CaseStop(Status::kTimeout, fmt::format("no answer for {:.0f} s", *wait_s_));
  throw CaseStop(
      Status::kTimeout,
      timeout_s_
          ? fmt::format("not finished after {} s; raise --timeout, or ask for less work",
                        *timeout_s_)
          : fmt::format("no progress for {} minutes; if a step takes that long, set --timeout",
                        kLongestSilence.count()));
}

Outcome outcome_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const CaseStop& stop) {
    return {stop.status(), stop.what()};
  } catch (const Unsupported& error) {
    return {Status::kUnsupported, reason_of(error)};
  } catch (const std::exception& error) {
    return {Status::kFailed, reason_of(error)};
  }
}

}  // namespace userbench
