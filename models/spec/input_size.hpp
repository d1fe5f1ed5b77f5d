#pragma once

#include "models/spec/model_config.hpp"

namespace userbench {

/// Throws an InputError for an input that no machine could hold. Whether this one can is for the
/// worker to find out, so that the other cases still run.
void require_possible_inputs(const ModelDefinition& sized, std::int64_t batch_size,
                             const std::string& case_id);

}  // namespace userbench
