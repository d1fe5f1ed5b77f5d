#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "userbench/record.hpp"

namespace userbench {

/// All times are in seconds.
struct TimeStatistics {
  std::int64_t count = 0;
  double mean = 0;
  /// The population standard deviation.
  double deviation = 0;
  double minimum = 0;
  double maximum = 0;
};

/// Keeps statistics for each tag, from any thread of the process that made it, even while tracing
/// is switched off. It must outlive every scope that counts in it.
class TimeSummary {
 public:
  TimeSummary();
  TimeSummary(const TimeSummary&) = delete;
  TimeSummary& operator=(const TimeSummary&) = delete;
  ~TimeSummary();

  /// Starts a scope whose time is added to this summary when it ends.
  Scope record(std::string_view tag) { return {tag, {.summary = this}}; }
  void add(std::string_view tag, double seconds);

  [[nodiscard]] std::map<std::string, TimeStatistics> statistics() const;
  /// Returns the statistics and resets them, without losing a scope in between.
  std::map<std::string, TimeStatistics> take();
  /// Formats the statistics, starting with the tag that took the most time.
  [[nodiscard]] std::string table() const;

 private:
  struct Sums {
    TimeStatistics statistics;
    double squared_deviations = 0;
  };
  using SumsByTag = std::map<std::string, Sums, std::less<>>;

  static std::map<std::string, TimeStatistics> statistics_of(const SumsByTag& sums);

  /// In a forked child, a thread that no longer exists may hold the mutex.
  [[nodiscard]] bool is_in_child() const;

  int process_;
  mutable std::mutex mutex_;
  SumsByTag sums_;
};

/// Sets the summary for every scope that names none. Null, the initial value, means no summary.
void set_default_summary(TimeSummary* summary);

}  // namespace userbench
