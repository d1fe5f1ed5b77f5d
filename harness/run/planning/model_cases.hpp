#pragma once

#include "base/errors.hpp"
#include "run/case_spec.hpp"
#include "run/options/suite_file.hpp"

namespace userbench {

/// An option of a suite's own. Each of its values gives a case, which has it as a setting.
struct Axis {
  std::string key;
  /// A value that this makes null is the default, which is not saved.
  std::function<Scalar(const Value&)> read;
  /// It applies as the model runs, and so changes no export.
  bool is_of_running = false;
};

/// How a suite's cases differ from the plain steps of a model.
struct ModelSuite {
  /// What several sizes of a named dimension give.
  enum class Shapes : std::uint8_t { kCaseForEach, kMixedInOneCase, kUnused };

  std::vector<Axis> axes;
  Shapes shapes = Shapes::kCaseForEach;
  /// Its cases never train, have their own metrics, and give a built-in model a batch of 1.
  bool is_for_eval = false;
  /// See Subject::loader.
  std::string loader;
  /// Gives a case the defaults that depend on its axes. It may throw an InputError.
  std::function<void(CaseSpec&, const Options&)> complete;
};

/// Returns a resolved case for each model and each combination of the options.
std::vector<CaseSpec> plan_models(const ModelSuite& suite, const SuiteFile& file,
                                  const Options& flags, Problems& problems);

}  // namespace userbench
