#pragma once

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"

// Rewriting a large summary after every case would take quadratic time. Between rewrites, finished
// cases are appended to a journal beside it, and every reader of the summary folds them in.
namespace userbench {

/// Appends a line of JSON, and waits until it is on the disk.
void append_to_journal(const fs::path& summary, std::string_view line);

/// Call this once the summary has all that its journal held.
void remove_journal(const fs::path& summary);

/// Returns the whole lines of the journal. A damaged one is named on stderr and skipped.
std::vector<Json> read_journal(const fs::path& summary);

/// Returns the text of the summary with the cases of its journal, if it has one.
std::string with_journal(std::string text, const fs::path& summary);

}  // namespace userbench
