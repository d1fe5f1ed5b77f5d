#pragma once

#include "os/input/options.hpp"
#include "run/case_spec.hpp"

// The options that change how a model is run, and what the case's engine says to them.
namespace userbench {

/// Precision, layout, grad mode, backend, and the options that only one engine has.
OptionSpecs variant_options();

/// Those of them that can be applied to an unchanged script.
OptionSpecs script_variant_options();

/// Every engine runs these, so none is asked about them.
inline bool is_default_variant(std::string_view value) {
  return value == kFullPrecision || value == kEagerBackend;
}

/// Returns the values of a setting that the engine runs, or leaves to the Python engine.
std::vector<std::string> offered_values(const Engine& engine, const std::string& key);

/// Returns `base` with the variant settings of the options, once for each backend and precision.
/// Throws an InputError for a value that the engine does not know.
std::vector<Settings> read_variants(const Settings& base, const Engine& engine,
                                    const Options& options);

/// Returns a flag for each of these settings.
FlagList flags_for(const Fields& settings);

/// Returns the flags that give the variant settings again.
FlagList variant_flags(const Settings& settings);

/// Returns the same case in eager fp32, with no other variant setting.
Settings without_variants(const Settings& settings);

}  // namespace userbench
