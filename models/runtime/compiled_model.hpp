#pragma once

#include "models/runtime/model.hpp"

namespace userbench {

/// Loads an AOTInductor package.
std::unique_ptr<Model> load_compiled_model(const std::string& file, std::size_t callers);

}  // namespace userbench
