#pragma once

#include "analysis/compare/policy.hpp"
#include "os/input/options.hpp"

namespace userbench {

/// Returns --threshold, --policy, --subset and --strict.
OptionSpecs policy_options();
Policy read_policy(const Options& options);
Policy parse_policy(const std::string& text, const fs::path& file);

}  // namespace userbench
