// The suites of one program. CMake defines USERBENCH_SUITES, with USERBENCH_SUITE for each folder.

#include "userbenchmark/suite.hpp"

namespace userbench {

#define USERBENCH_SUITE(folder) \
  namespace folder {            \
  Suite suite();                \
  }
USERBENCH_SUITES
#undef USERBENCH_SUITE

std::span<const Suite> suites() {
#define USERBENCH_SUITE(folder) folder::suite(),
  static const std::vector<Suite> all{USERBENCH_SUITES};
#undef USERBENCH_SUITE
  return all;
}

}  // namespace userbench
