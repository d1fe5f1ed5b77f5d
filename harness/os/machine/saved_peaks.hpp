#pragma once

#include <optional>

#include "os/files/files.hpp"
#include "os/machine/peaks.hpp"

// The peaks that `doctor` measured, kept in the user's cache under the hardware's fingerprint.
namespace userbench {

/// Returns the file. Throws an InputError if it cannot be written.
fs::path save_peaks(const MachinePeaks& peaks);

/// Returns nothing if there are none, or they cannot be read.
std::optional<MachinePeaks> load_peaks();

/// Returns the saved peaks, or else measures them, once for each process.
const MachinePeaks& known_peaks();

}  // namespace userbench
