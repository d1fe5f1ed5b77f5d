#pragma once

#include "results/result.hpp"
#include "userbench/callgrind.hpp"

// Conversions between a Timer's results and saved ones.
namespace userbench {

/// Returns the parts of the task that are not empty.
Settings settings_of(const TaskSpec& task);

ProcessSamples samples_of(const Measurement& measurement);
ProcessSamples samples_of(const CallgrindStats& stats);

/// Returns the blocks of all the case's processes, as if each had as many runs as the first.
Measurement measurement_of(const CaseResult& entry);

}  // namespace userbench
