#pragma once

#include <string>

#include "base/text_table.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

struct ModuleTime {
  std::string path;
  /// The time of the module and all below it.
  double us = 0;
  /// The time of the kernels that do some of its work, and count under another module.
  double fused_us = 0;
};

/// Returns the figures of the tree for each module that ran, with parents first.
std::vector<ModuleTime> module_times(const Profile& profile);

bool has_modules(const Profile& profile);

struct ModuleTable {
  TextTable table;
  /// The lines that go below it.
  std::vector<std::string> notes;
};

/// Lists each module with its time in one step, including its submodules', and then the time in no
/// module. Unless `whole` is set, modules with next to no time are left out.
ModuleTable module_table(const Profile& profile, bool whole, Blocks blocks = Blocks::kRolledUp);

}  // namespace userbench
