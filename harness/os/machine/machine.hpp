#pragma once

#include <string_view>

#include "base/fields.hpp"
#include "os/files/files.hpp"
#include "os/process/process.hpp"

namespace userbench {

/// Describes the hardware, the kernel and this process's share of them. The "machine" field is a
/// fingerprint of the hardware alone: identical machines share it, and it has no host name.
Fields describe_machine();

/// Returns "always", "madvise" or "never". `root` is where /sys is found.
std::optional<std::string> huge_page_mode(const fs::path& root = "/");

/// The allocator and tuning variables of the calling process.
Fields describe_process();

/// The "commit" and "branch" of the current folder's git repository; null outside one.
Fields describe_repository();

/// Whether an environment variable tunes threads, kernels or allocators.
bool is_tuning_variable(std::string_view name);
/// Returns those of this process's environment, with `given` on top of it.
Fields tuning_variables(Variables given);
/// Whether the value that --env gives a variable is saved, as that of a tuning variable or a search
/// path is. Any other may be a secret.
bool is_saved_variable(std::string_view assignment);

/// In `environ`, the hash of a value that --env gave has this before the variable's name.
inline constexpr const char* kVariableKeyStart = "env.";

}  // namespace userbench
