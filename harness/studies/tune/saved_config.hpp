#pragma once

#include "os/input/options.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench {

/// Throws an InputError unless the file can be written, and is new or an earlier tuned config.
void check_config_destination(const fs::path& file);

/// Writes the recommended case as a suite YAML.
void save_config(const fs::path& file, const Tuning& tuning, const CaseSpec& spec);

}  // namespace userbench
