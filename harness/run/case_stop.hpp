#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "os/process/pauses.hpp"
#include "os/process/signals.hpp"
#include "results/result.hpp"

namespace userbench {

/// Ends a case with a status other than "failed", which is what any other exception gives.
class CaseStop : public std::runtime_error {
 public:
  CaseStop(Status status, const std::string& reason)
      : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

/// How long a case may take: --timeout for all of it, or else a limit on each wait for the worker.
/// Time under Ctrl-Z does not count.
class CaseDeadline {
 public:
  explicit CaseDeadline(std::optional<double> timeout_s, Clock::time_point start = Clock::now());

  /// Returns a deadline with that limit on each wait, and none on the whole case.
  static CaseDeadline for_each_wait(double seconds);

  /// Returns when to give up a wait that began at `waiting_since`.
  [[nodiscard]] Clock::time_point limit(Clock::time_point waiting_since) const;

  /// Throws a CaseStop if that time has passed or a stop signal has arrived.
  void check(Clock::time_point waiting_since, Clock::time_point now = Clock::now()) const;

 private:
  std::optional<double> timeout_s_;
  std::optional<double> wait_s_;
  Clock::time_point start_;
  Clock::duration stopped_before_ = time_stopped();
};

struct Outcome {
  Status status = Status::kOk;
  std::string error;

  /// Ends the case in the same way, with `prefix` before the reason.
  void throw_unless_ok(const std::string& prefix = "") const {
    if (status != Status::kOk) throw CaseStop(status, prefix + error);
  }
};

/// Runs `work` and says how it ended.
Outcome outcome_of(const std::function<void()>& work);

}  // namespace userbench
