#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

namespace userbench::cpu {

/// Returns the settings of each case: every combination of test, precision, batch size, named
/// dimension and threads. Each also has the settings of `placed`.
std::vector<Settings> settings_matrix(const ModelConfig& model, const Options& options,
                                      const CaseSpec& placed);

/// Counts those combinations for all allocators together, without making them.
double matrix_size(const ModelConfig& model, const Options& options);

/// Returns the settings that a model's ids name: those given as a list, or set apart by its
/// subgroups.
std::set<std::string> keys_in_id(const ModelConfig& model, const std::vector<Options>& subgroups);

/// Throws an InputError if --dim names a dimension that is not `known`.
void require_known_dimensions(const Options& options, const std::set<std::string>& known);

}  // namespace userbench::cpu
