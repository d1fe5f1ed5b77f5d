#pragma once

#include <algorithm>
#include <vector>

#include "os/files/files.hpp"

namespace userbench {

/// Returns the folder of the configs that come with userbench.
inline fs::path shipped_configs() {
  return fs::weakly_canonical(program_folder() / "../share/userbench/configs");
}

/// Returns the names of a folder's YAML files without their extension, sorted.
inline std::vector<std::string> yaml_names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent))
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem());
  std::ranges::sort(names);
  return names;
}

}  // namespace userbench
