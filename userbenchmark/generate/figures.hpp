#pragma once

#include "os/machine/peaks.hpp"
#include "results/series.hpp"
#include "results/settings.hpp"

// A worker reports the time of each call and the model's sizes. All figures are made of those here.
namespace userbench::generate {

Series decode_series();

/// Returns the suite's series, with a sample for each generation. Decoding comes first.
std::vector<Series> figures_of(const std::vector<Series>& reported, const Settings& settings);

/// Returns a sentence for each phase, on how near it comes to the machine's limit.
std::vector<std::string> describe_limits(const std::vector<Series>& reported,
                                         const Settings& settings, const Limits& limits);

}  // namespace userbench::generate
