#pragma once

#include "models/spec/model_config.hpp"
#include "os/input/options.hpp"
#include "run/plan.hpp"

namespace userbench::cpu {

OptionSpecs accuracy_options();

/// Adds the check that the options ask for, if any, to the case and to its command.
void plan_accuracy_check(PlannedCase& planned, const ModelDefinition& model,
                         const Options& options);

}  // namespace userbench::cpu
