// Takes the place of topology.cpp in a build without hwloc.
#include "base/errors.hpp"
#include "os/machine/topology.hpp"

namespace userbench {

std::vector<Cpu> usable_cpus() {
  throw InputError("this userbench cannot pin to cores; install hwloc 2, and build it again");
}

void start_placed(const Placement& /*placement*/, const std::function<void()>& start) { start(); }

}  // namespace userbench
