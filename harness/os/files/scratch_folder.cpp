#include "os/files/scratch_folder.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/errors.hpp"

namespace userbench {

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen == nullptr || *chosen == '\0' ? "/tmp" : chosen);
  std::string name = parent / "userbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError(fmt::format("cannot make a folder in {}: {}; set TMPDIR to a writable one",
                                 parent.string(), errno_text()));
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace userbench
