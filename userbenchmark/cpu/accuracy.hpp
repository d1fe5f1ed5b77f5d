#pragma once

#include "run/driver.hpp"

namespace userbench::cpu {

/// Runs the case and its reference, each in a worker of its own, and records how far apart their
/// outputs are. Throws when they cannot be compared.
void check_accuracy(const CaseRun& run);

}  // namespace userbench::cpu
