#pragma once

#include "models/spec/model_config.hpp"
#include "os/input/options.hpp"
#include "run/case_spec.hpp"

namespace userbench::cpu {

OptionSpecs engine_options();

/// Whether the name is that of a Python model, as opposed to a built-in one, a file or a plugin's.
bool names_python_model(const std::string& name, const Options& options);

/// Returns the engine of --worker, or else the one that loads the model. `file` is empty unless the
/// model is in one.
Engine loading_engine(const Options& options, const fs::path& file, bool is_python_model);

/// Adds the backend that an ONNX file or --engine leaves no choice of.
Options with_implied_backend(Options options, const ModelDefinition& model);

/// Throws an InputError if --engine or --in-process does not fit the case.
void check_engine(const CaseSpec& spec, const Options& options, bool is_python_model);

}  // namespace userbench::cpu
