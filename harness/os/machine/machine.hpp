#pragma once

#include <string_view>

#include "base/fields.hpp"
#include "os/files/files.hpp"

namespace userbench {

/// The hardware, the kernel and our share of them. Its "machine" is a fingerprint of the hardware
/// alone: equal for like machines, and free of the host's name.
Fields describe_machine();

/// "always", "madvise" or "never". `root` is where /sys is found.
std::optional<std::string> huge_page_mode(const fs::path& root = "/");

/// The allocator and tuning variables of the calling process.
Fields describe_process();

/// The "commit" and "branch" of the current folder's git repository; null outside one.
Fields describe_repository();

/// Whether an environment variable tunes threads, kernels or allocators. Others may hold secrets,
/// so only these reach a result.
bool is_tuning_variable(std::string_view name);

}  // namespace userbench
