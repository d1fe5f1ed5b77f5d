#pragma once

#include <cstdint>
#include <string>

// These functions format numbers as torch.profiler prints them.
namespace userbench {

std::string format_time(double us);
std::string format_share(double part, double whole);
std::string format_memory(std::int64_t bytes);

/// The line under a table that is cut short; empty if it is not.
std::string hidden_rows(std::size_t shown, std::size_t count);

}  // namespace userbench
