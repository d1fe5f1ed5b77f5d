#pragma once

#include <functional>
#include <memory>

#include "os/files/files.hpp"
#include "protocol/worker.hpp"

namespace userbench {

struct CachedExport {
  fs::path folder;
  Export files;
  /// How long it took when it was made.
  double seconds = 0;
  /// The cache does not remove the folder while this is held.
  std::shared_ptr<Descriptor> claim;
};

/// Returns the export that `key` describes. If there is none, or a source file that it was made
/// from has changed, `make` writes one in the folder that it is given. The exports that were used
/// least lately are then removed until the cache is within its bound.
CachedExport cached_export(std::string key, const std::function<Export(const fs::path&)>& make);

}  // namespace userbench
