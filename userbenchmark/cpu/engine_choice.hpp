#pragma once

#include "models/spec/model_config.hpp"
#include "os/input/options.hpp"
#include "run/engine.hpp"

namespace userbench::cpu {

OptionSpecs engine_options();

/// Whether the name is that of a Python model, as opposed to a built-in one, a file or a plugin's.
bool names_python_model(const std::string& name, const Options& options);

/// Returns the engine of --worker or --engine, or else the one that the model needs.
Engine choose_engine(const Options& options, bool needs_python);

/// Does the same for a case with one backend, and throws an InputError if the two do not fit.
Engine choose_engine(const Options& options, const ModelDefinition& model, bool is_python_model);

}  // namespace userbench::cpu
