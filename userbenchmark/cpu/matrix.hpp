#pragma once

#include <set>
#include <string>
#include <vector>

#include "models/spec/model_config.hpp"
#include "os/input/options.hpp"
#include "userbenchmark/cpu/launches.hpp"

namespace userbench::cpu {

/// The settings of each case: every combination of test, precision, batch size, named dimension and
/// threads.
std::vector<Fields> settings_matrix(const ModelConfig& model, const Options& options,
                                    const LaunchChoice& launch);

/// How many those are for all launches together, without making them.
double matrix_size(const ModelConfig& model, const Options& options);

/// The settings that a model's ids name: those given as a list, or set apart by its variants.
std::set<std::string> keys_in_id(const ModelConfig& model, const std::vector<Options>& variants);

/// Throws an InputError if --dim names a dimension that is not `known`.
void require_known_dimensions(const Options& options, const std::set<std::string>& known);

}  // namespace userbench::cpu
