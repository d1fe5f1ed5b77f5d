#pragma once

#include <string>
#include <vector>

#include "models/spec/model_config.hpp"
#include "os/input/options.hpp"

// The options that change how a model is run: precision, layout, grad mode and backend.
namespace userbench::cpu {

OptionSpecs style_options();

/// The settings for each precision asked for. Throws an InputError for what cannot go together.
std::vector<Fields> style_settings(const ModelDefinition& model, const Options& options);

/// The flags that give those settings again.
std::string style_flags(const Fields& settings);

}  // namespace userbench::cpu
