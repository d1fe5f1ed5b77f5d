#pragma once

#include <string>
#include <string_view>

#include "base/non_copyable.hpp"
#include "os/files/files.hpp"
#include "userbench/record.hpp"

namespace userbench {

/// Switches tracing off, unless this process was started by one that shared its tracer.
void trace_only_when_asked();

/// While it exists, the scopes of this process and of the workers that it starts go to a file.
class HarnessTrace : NonCopyable {
 public:
  explicit HarnessTrace(const fs::path& run_folder);
  ~HarnessTrace();

  /// Reports a failure and goes on, as the measurements matter more.
  void flush();

 private:
  fs::path file_;
  ChromeTracer tracer_;
};

/// Records one span for each stretch of time that is spent in one phase.
class PhaseSpans {
 public:
  void enter(std::string_view phase) {
    if (phase != phase_) span_ = record(phase_ = phase);
  }

 private:
  std::string phase_;
  Scope span_;
};

}  // namespace userbench
