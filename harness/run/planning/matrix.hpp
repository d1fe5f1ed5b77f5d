#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

namespace userbench {

/// Returns the settings of each case: every combination of test, backend, precision, batch size
/// and threads, and with `has_shapes` of the named dimensions. Each has the settings of `placed`.
std::vector<Settings> settings_matrix(const ModelConfig& model, const Options& options,
                                      const CaseSpec& placed, bool has_shapes);

/// Returns a copy of each of `cases`, which have one test, for each size of the named dimensions.
std::vector<Settings> with_each_shape(std::vector<Settings> cases, const ModelConfig& model,
                                      const Options& options);

/// Counts those combinations for all allocators together, without making them.
double matrix_size(const ModelConfig& model, const Options& options);

/// Returns the settings that a model's ids name: those given as a list, or set apart by its
/// subgroups.
std::set<std::string> keys_in_id(const ModelConfig& model, const std::vector<Options>& subgroups);

/// Throws an InputError if --dim names a dimension that is not `known`.
void require_known_dimensions(const Options& options, const std::set<std::string>& known);

}  // namespace userbench
