#pragma once

#include "base/json_fwd.hpp"
#include "results/result.hpp"

namespace userbench {

/// A case for each benchmark, with the median of its repetitions, or else of its aggregates, in ms.
/// Throws one of the JSON library's exceptions, or an InputError, when the document is damaged.
Result parse_google_benchmark(const Json& document);

}  // namespace userbench
