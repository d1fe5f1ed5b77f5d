#include "results/new_run.hpp"

#include <ctime>
#include <random>

#include "os/machine/machine.hpp"
#include "os/time/utc.hpp"

namespace userbench {

std::string new_run_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

Fields describe_new_run(Fields labels) {
  labels.merge(describe_machine());
  labels.merge(describe_repository());
  labels.emplace("timestamp", iso_utc(std::time(nullptr)));
  labels.emplace("userbench_version", USERBENCH_VERSION);
  return labels;
}

}  // namespace userbench
