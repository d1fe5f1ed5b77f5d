#pragma once

#include "protocol/worker.hpp"
#include "userbench/suite.hpp"

// The worker halves of microbenchmarks. Each sets up the case that a request names, and hands its
// body to `bench`.
namespace userbench {

void run_plugin_case(const LoadRequest& request, Bench& bench);
void run_snippet(const LoadRequest& request, Bench& bench);

// CMakeLists.txt defines USERBENCH_SUITES, with this macro for each folder that it registers.
#define USERBENCH_SUITE(folder)                            \
  namespace folder {                                       \
  void run_case(const LoadRequest& request, Bench& bench); \
  }
USERBENCH_SUITES
#undef USERBENCH_SUITE

}  // namespace userbench
