#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "userbench/record.hpp"

namespace userbench {

/// In seconds.
struct TimeStatistics {
  std::int64_t count = 0;
  double mean = 0;
  /// Of the population.
  double deviation = 0;
  double minimum = 0;
  double maximum = 0;
};

/// Statistics for each tag, from any thread of the process that made it, whatever the switches.
/// It must outlive every scope that counts in it.
class TimeSummary {
 public:
  TimeSummary();
  TimeSummary(const TimeSummary&) = delete;
  TimeSummary& operator=(const TimeSummary&) = delete;
  ~TimeSummary();

  /// A scope that counts here when it ends.
  Scope record(std::string_view tag) { return {tag, {.summary = this}}; }
  void add(std::string_view tag, double seconds);

  [[nodiscard]] std::map<std::string, TimeStatistics> statistics() const;
  /// The same, and starts afresh without losing a scope in between.
  std::map<std::string, TimeStatistics> take();
  /// With the tag of the most time first.
  [[nodiscard]] std::string table() const;

 private:
  struct Sums {
    TimeStatistics statistics;
    double squared_deviations = 0;
  };
  using SumsByTag = std::map<std::string, Sums, std::less<>>;

  static std::map<std::string, TimeStatistics> statistics_of(const SumsByTag& sums);

  /// Where a thread that no longer exists may hold the mutex.
  [[nodiscard]] bool is_in_child() const;

  int process_;
  mutable std::mutex mutex_;
  SumsByTag sums_;
};

/// Every scope that names no summary then counts in this one. Null, as at first, is none.
void set_default_summary(TimeSummary* summary);

}  // namespace userbench
