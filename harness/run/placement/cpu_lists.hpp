#pragma once

#include <string>
#include <vector>

#include "os/input/value.hpp"
#include "os/machine/topology.hpp"

namespace userbench {

/// Reads a list such as "0-3,8", whatever CPUs this machine has.
std::vector<int> read_cpu_numbers(const Value& list);

/// Picks the `cpus` that a list such as "0-3,8" names. Throws an InputError if it names others.
std::vector<Cpu> choose_cpus(const Value& list, const std::vector<Cpu>& cpus);

/// Keeps one hardware thread of each core.
std::vector<Cpu> physical_cores(std::vector<Cpu> cpus);

/// The ids of the CPUs, sorted.
std::vector<int> ids_of(const std::vector<Cpu>& cpus);

/// Formats a placement as in "CPUs 0-3, NUMA node 0".
std::string describe_placement(const Placement& placement);

}  // namespace userbench
