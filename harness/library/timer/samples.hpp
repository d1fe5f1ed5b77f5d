#pragma once

#include "results/result.hpp"
#include "userbench/callgrind.hpp"

// Between a Timer's results and saved ones.
namespace userbench {

/// The parts that are not empty.
Fields settings_of(const TaskSpec& task);

ProcessSamples samples_of(const Measurement& measurement);
ProcessSamples samples_of(const CallgrindStats& stats);

/// The blocks of all its processes, counted as if they were as long as the first's.
Measurement measurement_of(const CaseResult& entry);

}  // namespace userbench
