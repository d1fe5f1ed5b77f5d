#include "userbenchmark/workloads.hpp"

#include "userbenchmark/cpu/worker/model_steps.hpp"
#include "userbenchmark/cpu/worker/reference.hpp"

namespace userbench {

std::unique_ptr<Workload> load_workload(const LoadRequest& request) {
  if (request.suite == "cpu") return cpu::load_model_steps(request);
  if (request.suite == "cpu_reference") return cpu::load_reference(request);
  throw Unsupported("this worker has no suite '" + request.suite + "'");
}

}  // namespace userbench
