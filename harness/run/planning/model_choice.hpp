#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "models/spec/model_config.hpp"
#include "run/engine.hpp"
#include "run/flag_list.hpp"
#include "run/options/suite_file.hpp"

namespace userbench {

struct ChosenModel {
  /// The flags that choose it again.
  FlagList flags;
  ModelConfig config;
  /// The suite file's settings for it.
  Options options;
  bool takes_input_flags = false;
  bool is_python = false;
  /// It is one of the built-in models, chosen by its name.
  bool is_shipped = false;
  /// This holds the model's name as it was given, if nothing says what its inputs are.
  std::optional<Value> lacks_inputs;
};

/// Whether the name is that of a Python model, as opposed to a built-in one, a file or a plugin's.
bool names_python_model(const std::string& name, const Options& options);

/// Returns the engine that knows the values of the model's settings. Another may run the case.
Engine loading_engine(const Options& options, const fs::path& file, bool is_python_model);

/// Throws an InputError if the model cannot be called, as its inputs are unknown.
void require_inputs(const ChosenModel& model);

/// Returns the models of --model, else of the file's `model` or `models`, else all built-in ones.
/// A model that cannot be read is added to `problems` and returned blank, so that the other options
/// are still checked.
std::vector<ChosenModel> choose_models(const SuiteFile& file, const Options& flags,
                                       Problems& problems);

}  // namespace userbench
