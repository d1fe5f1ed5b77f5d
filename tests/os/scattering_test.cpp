#include "os/memory/scattering.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <set>
#include <vector>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Each copy of this process says, as its exit status, where in a page a new block begins.
std::set<int> places_in_copies(bool scatters) {
  std::vector<pid_t> copies(12);
  for (pid_t& copy : copies) {
    copy = fork();
    if (copy != 0) continue;
    if (scatters) setenv(kScatterVariable, "1", 1);
    scatter_heap();
    const std::vector<char> block(3000);
    _exit(static_cast<int>(reinterpret_cast<std::uintptr_t>(block.data()) / 16 % 256));
  }
  std::set<int> places;
  for (const pid_t copy : copies) {
    int status = 0;
    waitpid(copy, &status, 0);
    places.insert(WEXITSTATUS(status));
  }
  return places;
}

}  // namespace

TEST_CASE("processes that would have one layout of the heap get many") {
  CHECK(places_in_copies(false).size() == 1);
  CHECK(places_in_copies(true).size() > 1);
}

}  // namespace userbench
