#pragma once

#include "run/case_spec.hpp"

// Every case of a model passes through here, whether it comes from flags or is a copy of another.
namespace userbench {

/// Returns the case with the engine that runs it, or else with its refusal.
CaseSpec resolve(CaseSpec spec, const InstalledEngines& installed = InstalledEngines::here());

/// Throws Unsupported if a resolved case is refused, or needs something that is not installed.
void require_runnable(const CaseSpec& spec);

/// Returns the engine that loads a model as it is. `file` is empty unless the model is in one.
Engine::Kind engine_for(const fs::path& file, bool is_python_code);

/// Whether the case's model is in Python, or is a built-in one that has a Python version.
bool has_python_code(const CaseSpec& spec);

/// Returns the name by which the Python engine knows a built-in model, if it has a version of it.
std::optional<std::string> python_version_name(const ModelDefinition& model);

}  // namespace userbench
