#pragma once

#include <vector>

#include "models/spec/model_config.hpp"

namespace userbench {

/// Splits "FILE.py:NAME" into its file and its name.
std::optional<std::pair<std::string, std::string>> split_python_file(const std::string& source);

/// Returns the name of a model, with any Python file in it as seen from the current folder.
std::string source_as_given(const Value& source);
/// Returns that name with an absolute path, after checking that the file exists.
std::string read_source(const Value& source);

/// Returns the config of a model without a YAML: an exported file, or one that the worker resolves
/// by name, such as "timm:vit_small_patch16_224" or "nets/mine.py:make". `inputs` are those of
/// --input.
ModelConfig external_model_config(const Value& source, bool is_file,
                                  const std::vector<Value>& inputs);

}  // namespace userbench
