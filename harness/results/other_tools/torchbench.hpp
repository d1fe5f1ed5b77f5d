#pragma once

#include "results/result.hpp"

// TorchBench's files hold only keys and values, so the rest has to be worked out from those.
namespace userbench {

/// Returns what a file says of a metric, with what it leaves unsaid inferred from the key.
MetricInfo complete_info(const std::string& key, std::optional<MetricInfo> saved,
                         const Result& run);

/// Gives `owner` a metric from a file. A word in place of a number may change the case's status.
void add_saved_metric(CaseResult& owner, Metric metric);

/// Gives a metric that says "failed" a case of its own, so that the time beside it still counts.
void set_failures_apart(std::vector<Metric>& metrics);

}  // namespace userbench
