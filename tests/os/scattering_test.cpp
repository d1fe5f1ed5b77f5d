#include "os/memory/scattering.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <set>
#include <vector>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Each copy of this process gives, as its exit status, a sum of the places of some new blocks.
/// One block alone might fit a hole that an earlier test has left.
std::set<int> places_in_copies(bool scatters) {
  std::vector<pid_t> copies(12);
  for (pid_t& copy : copies) {
    copy = fork();
    if (copy != 0) continue;
    if (scatters) setenv(kScatterVariable, "1", 1);
    scatter_heap();
    std::vector<std::vector<char>> blocks;
    std::uintptr_t sum = 0;
    for (std::size_t size = 100; size < 30'000; size += 100)
      sum += reinterpret_cast<std::uintptr_t>(blocks.emplace_back(size).data()) / 16;
    _exit(static_cast<int>(sum % 251));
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
