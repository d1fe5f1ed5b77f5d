#pragma once

#include "base/json_fwd.hpp"
#include "results/result.hpp"

namespace userbench {

/// Google Benchmark's own JSON has this name in a run's folder. The summary has the same figures.
inline constexpr std::string_view kNativeReportName = "google_benchmark.native.json";

/// Returns a case for each benchmark, with the median of its repetitions, or else of its
/// aggregates, in ms. It throws one of the JSON library's exceptions, or an InputError, when the
/// document is damaged.
Result parse_google_benchmark(const Json& document);

}  // namespace userbench
