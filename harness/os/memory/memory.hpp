#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace userbench {

std::int64_t physical_memory_bytes();

/// What this process could still take, within the machine and within its container's limit. `root`
/// is where /proc and /sys are found.
std::optional<std::int64_t> available_memory_bytes(const std::filesystem::path& root = "/");

/// The most memory this process has had resident. Unlike ru_maxrss, it starts afresh at exec.
std::optional<std::int64_t> peak_resident_bytes();

/// Returns how much of a process's resident memory is shared libraries. It takes milliseconds.
std::optional<std::int64_t> library_bytes(int pid);

/// Returns free heap to the system, and lowers the recorded peak to what is resident now.
void reset_peak_resident_bytes();

/// Makes an allocation fail once this process has taken nearly all that is available now, which is
/// before the machine would swap or stall. A limit from `ulimit -d` is left as it is.
void limit_to_available_memory();

/// Makes this process the kernel's first choice when memory runs out.
void volunteer_for_oom_kill();

/// How many processes the kernel has killed for want of memory since it booted.
std::optional<std::int64_t> oom_kill_count();

/// The real path of the loaded library that holds `address`.
std::optional<std::string> library_at(const void* address);

}  // namespace userbench
