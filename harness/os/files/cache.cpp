#include "os/files/cache.hpp"

#include "base/errors.hpp"
#include "os/process/process.hpp"

namespace userbench {

fs::path cache_folder() {
  Variables variables = environment_variables();
  if (const fs::path own = variables["USERBENCH_CACHE"]; !own.empty()) return fs::absolute(own);
  if (const fs::path all = variables["XDG_CACHE_HOME"]; !all.empty())
    return fs::absolute(all) / "userbench";
  if (const fs::path home = variables["HOME"]; !home.empty()) return home / ".cache/userbench";
  throw InputError("there is no folder for a cache; set HOME or USERBENCH_CACHE");
}

}  // namespace userbench
