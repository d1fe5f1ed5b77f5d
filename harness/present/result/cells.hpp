#pragma once

#include <fmt/format.h>

#include <string>

#include "base/statistics.hpp"
#include "results/result.hpp"

// What the tables of steps and of microbenchmarks have in common. An empty cell has nothing to say.
namespace userbench {

inline std::string status_cell(const Result& result, const CaseResult& entry) {
  return result.succeeded() && entry.status == Status::kOk ? ""
                                                           : std::string(to_string(entry.status));
}

inline std::string setting_cell(const CaseResult& entry, const char* key) {
  const auto found = entry.settings.find(key);
  return found == entry.settings.end() ? "" : to_text(found->second);
}

inline std::string spread_cell(std::span<const double> steps) {
  return steps.size() < kSamplesForQuartiles ? ""
                                             : fmt::format("{:.1f}%", 100 * relative_spread(steps));
}

}  // namespace userbench
