#pragma once

#include <set>
#include <string>
#include <vector>

#include "os/input/options.hpp"
#include "run/plan.hpp"

// The options that say how a case's processes start: on which cores, how many, and their allocator.
namespace userbench::cpu {

struct LaunchChoice {
  Launch launch;
  /// To add to the case's. What is as by default is left out, so that older results still match.
  Fields settings;
  /// Those that give it again.
  std::string flags;
  /// The default thread count, where it is not the whole machine's.
  std::optional<int> threads;
  std::vector<std::string> warnings;
};

OptionSpecs launch_options();

/// One for each allocator asked for.
std::vector<LaunchChoice> read_launches(const Options& options);

/// The settings of launches that ids name: those given as a list, or set apart by the variants.
std::set<std::string> launch_keys_in_id(const std::vector<Options>& variants);

/// The one that --launcher-args names, if any.
std::optional<Value> launchers_allocator(const Options& options);

}  // namespace userbench::cpu
