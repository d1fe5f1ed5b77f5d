#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// What the kernel counted over some stretch of time. Times are summed over threads or CPUs.
struct Usage {
  std::optional<std::int64_t> page_faults;
  /// The page faults that waited for a disk.
  std::optional<std::int64_t> major_page_faults;
  std::optional<std::int64_t> voluntary_context_switches;
  std::optional<std::int64_t> involuntary_context_switches;
  std::optional<double> user_ms;
  std::optional<double> system_ms;
  /// Time that the hypervisor gave to others.
  std::optional<double> steal_ms;
  /// Time spent waiting for a CPU quota.
  std::optional<double> throttled_ms;

  /// Adds each figure that `other` has.
  Usage& operator+=(const Usage& other);
  /// Returns the growth of each figure that both have.
  [[nodiscard]] Usage since(const Usage& earlier) const;

  bool operator==(const Usage&) const = default;

  template <class Visit>
  static void for_each_figure(const Visit& visit) {
    visit("page_faults", &Usage::page_faults);
    visit("major_page_faults", &Usage::major_page_faults);
    visit("voluntary_context_switches", &Usage::voluntary_context_switches);
    visit("involuntary_context_switches", &Usage::involuntary_context_switches);
    visit("user_ms", &Usage::user_ms);
    visit("system_ms", &Usage::system_ms);
    visit("steal_ms", &Usage::steal_ms);
    visit("throttled_ms", &Usage::throttled_ms);
  }

  void json_members(auto& member) {
    for_each_figure([&](const char* key, auto figure) { member(key, this->*figure); });
  }
};

/// Returns this process's figures so far, which are all but steal and throttling.
Usage process_usage();
Usage usage_of(const rusage& counted);

/// Returns steal and throttling so far. `cpus` is empty for all that this process may use, and
/// `root` is where /proc and /sys are found.
Usage machine_usage(std::vector<int> cpus, const fs::path& root = "/");

}  // namespace userbench
