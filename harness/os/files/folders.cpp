#include "os/files/folders.hpp"

#include <cstdlib>

#include "base/errors.hpp"
#include "os/process/process.hpp"

namespace userbench {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen == nullptr || *chosen == '\0' ? "/tmp" : chosen);
  std::string name = parent / "userbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot make a folder in {}: {}; set TMPDIR to a writable one",
                     parent.string(), errno_text());
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path cache_folder() {
  Variables variables = environment_variables();
  if (const fs::path own = variables["USERBENCH_CACHE"]; !own.empty()) return fs::absolute(own);
  if (const fs::path all = variables["XDG_CACHE_HOME"]; !all.empty())
    return fs::absolute(all) / "userbench";
  if (const fs::path home = variables["HOME"]; !home.empty()) return home / ".cache/userbench";
  throw InputError("there is no folder for a cache; set HOME or USERBENCH_CACHE");
}

std::optional<fs::path> relative_inside(const fs::path& path, const fs::path& folder) {
  fs::path relative = path.lexically_relative(folder);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative;
}

}  // namespace userbench
