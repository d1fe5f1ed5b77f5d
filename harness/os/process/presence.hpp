#pragma once

#include <optional>

// These functions let userbench processes on one machine notice each other, even across users.
namespace userbench {

/// Marks this process as measuring until it ends, however it ends.
void announce_measuring();

/// The id of another process that has called announce_measuring(), and is not stopped.
std::optional<int> rival_process();

}  // namespace userbench
