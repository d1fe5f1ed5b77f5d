#include "engines/libtorch/google_benchmark.hpp"
#include "protocol/worker.hpp"

namespace userbench {

void run_google_benchmark(const Loop& /*loop*/, const Method& /*method*/, Measured& /*measured*/) {
  throw Unsupported("this worker was built without Google Benchmark; install it and build again");
}

}  // namespace userbench
