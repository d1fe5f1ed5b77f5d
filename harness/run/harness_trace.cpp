#include "run/harness_trace.hpp"

#include <cstdlib>

#include "base/errors.hpp"
#include "library/tracer/switches.hpp"
#include "os/console.hpp"
#include "results/tree/run_store.hpp"

namespace userbench {

void trace_only_when_asked() { enable_global_trace(std::getenv(kAddressVariable) != nullptr); }

HarnessTrace::HarnessTrace(const fs::path& run_folder)
    : file_(trace_path(run_folder, false)), tracer_({.file = file_}) {
  tracer_.share_with_spawned();
  set_default_tracer(&tracer_);
  enable_global_trace(true);
}

HarnessTrace::~HarnessTrace() {
  enable_global_trace(false);
  print_note("Trace of the run: " + file_.string());
}

void HarnessTrace::flush() {
  try {
    tracer_.flush();
  } catch (const InputError& error) {
    report_error(error);
  }
}

}  // namespace userbench
