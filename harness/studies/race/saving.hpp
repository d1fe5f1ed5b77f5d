#pragma once

#include "run/exports/staging.hpp"

namespace userbench {

/// Throws an InputError unless `race --save` could write this file, with any ending that it may
/// get.
void require_savable(const fs::path& file);

/// Copies the export that an entry ran as to `file`, which gets the ending of that format. Returns
/// where it is.
fs::path save_export(const CachedExport& made, const fs::path& file);

}  // namespace userbench
