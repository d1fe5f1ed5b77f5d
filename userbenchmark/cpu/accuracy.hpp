#pragma once

#include "os/input/options.hpp"
#include "run/driver.hpp"

namespace userbench::cpu {

OptionSpecs accuracy_options();

/// Returns what CaseSpec::reference should be for these options.
std::optional<std::string> read_reference(const Options& options);

/// Runs the case and its reference, each in a worker of its own, and records how far apart their
/// outputs are. Throws when they cannot be compared.
void check_accuracy(const CaseRun& run);

}  // namespace userbench::cpu
