#pragma once

#include <optional>

// How userbench processes that measure on one machine notice each other, whoever their users are.
namespace userbench {

/// Holds until this process ends, however it does.
void announce_measuring();

/// The id of another process that has announced that, and is not stopped.
std::optional<int> rival_process();

}  // namespace userbench
