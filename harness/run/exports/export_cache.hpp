#pragma once

#include <memory>
#include <optional>

#include "os/files/files.hpp"
#include "os/process/pauses.hpp"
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

/// An empty folder in which to make an export. It is deleted unless it becomes one.
class ExportDraft : NonCopyable {
 public:
  ExportDraft();
  ~ExportDraft();

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  /// Makes the draft the export that `key` describes, unless another command has been quicker.
  /// Those that were used least lately are removed until the cache is within its bound.
  CachedExport keep_as(const std::string& key, const Export& files);

 private:
  fs::path folder_;
  Descriptor claim_;
  Stopwatch watch_;
};

/// Returns the export that `key` describes, if the cache has a whole one.
std::optional<CachedExport> find_export(const std::string& key);

/// The folder that holds all exports and drafts. It is created if need be.
fs::path exports_folder();

}  // namespace userbench
