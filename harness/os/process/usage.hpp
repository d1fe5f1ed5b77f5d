#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"

namespace userbench {

/// What the kernel counted over some stretch of time. Times are summed over threads or CPUs.
struct Usage {
  std::optional<std::int64_t> page_faults;
  /// Those of them that waited for a disk.
  std::optional<std::int64_t> major_page_faults;
  std::optional<std::int64_t> voluntary_context_switches;
  std::optional<std::int64_t> involuntary_context_switches;
  std::optional<double> user_ms;
  std::optional<double> system_ms;
  /// That the hypervisor gave to others.
  std::optional<double> steal_ms;
  /// Spent waiting for a CPU quota.
  std::optional<double> throttled_ms;

  /// Adds each figure that `other` has.
  Usage& operator+=(const Usage& other);
  /// The figures that both have.
  [[nodiscard]] Usage since(const Usage& earlier) const;

  bool operator==(const Usage&) const = default;
};

/// All but steal and throttling, of this process so far.
Usage process_usage();

/// Those two, so far. `cpus` is empty for all that this process may use, and `root` is where /proc
/// and /sys are found.
Usage machine_usage(std::vector<int> cpus, const fs::path& root = "/");

void to_json(Json& json, const Usage& usage);
void from_json(const Json& json, Usage& usage);

}  // namespace userbench
