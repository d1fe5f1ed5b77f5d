#pragma once

#include "base/json_fwd.hpp"
#include "results/result.hpp"

// pytest-benchmark and hyperfine save the seconds of each run. A case's latency is their median.
namespace userbench {

/// These throw one of the JSON library's exceptions when the document is damaged.
Result parse_pytest_benchmark(const Json& document);
Result parse_hyperfine(const Json& document);

}  // namespace userbench
