#pragma once

#include <functional>
#include <memory>

#include "results/result.hpp"
#include "run/plan.hpp"
#include "run/workers/instances.hpp"

namespace userbench {

/// Runs the case and its reference, each in a worker of its own, and records how far apart their
/// outputs are. Throws when they cannot be compared.
void check_accuracy(const PlannedCase& planned,
                    const std::function<std::unique_ptr<Instances>()>& start_one,
                    CaseResult& result);

}  // namespace userbench
