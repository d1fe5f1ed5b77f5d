#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/json_fwd.hpp"
#include "base/sequences.hpp"

namespace userbench {

enum class Better : std::uint8_t { kLower, kHigher };

constexpr EnumNames<Better, 2> names_of(Better) { return {{"lower", "higher"}, Better::kLower}; }

/// The quantities that analysis and presentation treat specially. A suite may measure any other.
namespace quantity {
inline constexpr const char* kLatency = "latency";
inline constexpr const char* kSustained = "sustained";
inline constexpr const char* kThroughput = "throughput";
inline constexpr const char* kPeakMemory = "cmem";
inline constexpr const char* kDeviceMemory = "gmem";
inline constexpr const char* kEnergy = "energy";
inline constexpr const char* kAllocated = "allocated";
inline constexpr const char* kGigaflops = "gflops";
inline constexpr const char* kBandwidth = "bandwidth";
inline constexpr const char* kInstructions = "instructions";
inline constexpr const char* kCapacity = "capacity";
/// Another tool's counter has this before its name. Nothing says whether more of it is better.
inline constexpr std::string_view kCounterPrefix = "counter:";
}  // namespace quantity

/// Whether a quantity is a fixed amount of work divided by the latency, and so says nothing new.
inline bool is_work_rate(std::string_view name) {
  return name == quantity::kGigaflops || name == quantity::kBandwidth;
}

/// Whether every suite has this quantity on a GPU.
inline bool is_of_device(std::string_view name) {
  return name == quantity::kDeviceMemory || name == quantity::kEnergy;
}

/// Whether a quantity is one of the ways to say how fast the steps are.
inline bool is_speed(std::string_view name) {
  return name == quantity::kLatency || name == quantity::kSustained ||
         name == quantity::kThroughput;
}

/// Repeated measurements of one thing.
struct Series {
  /// The metric's key is the case's id, an underscore and this name.
  std::string name;
  /// What it measures, in the same word whichever tool wrote it. Results are matched by this.
  std::string quantity;
  std::string unit;
  Better better = Better::kLower;
  std::vector<double> samples;

  void json_members(auto& member) {
    member.required("name", name);
    JSON_EACH(member, quantity, unit, better);
    member.required("samples", samples);
  }
};

inline Series latency_series(std::vector<double> steps_ms) {
  return {quantity::kLatency, quantity::kLatency, "ms", Better::kLower, std::move(steps_ms)};
}

inline Series sustained_series(std::vector<double> means_ms) {
  return {quantity::kSustained, quantity::kSustained, "ms", Better::kLower, std::move(means_ms)};
}

/// Appends the samples of each of `more` to the series of the same name, which is added if new.
inline void append_series(std::vector<Series>& all, const std::vector<Series>& more) {
  for (const Series& series : more) {
    if (Series* known = find_item(all, series.name, &Series::name)) {
      known->samples += series.samples;
    } else {
      all.push_back(series);
    }
  }
}

}  // namespace userbench
