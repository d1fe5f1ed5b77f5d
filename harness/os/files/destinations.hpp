#pragma once

#include "os/files/files.hpp"

// What a command may overwrite.
namespace userbench {

/// Notes that this command reads the file, so that no report of its own replaces it.
void note_input(const fs::path& file);

bool is_tracked_by_git(const fs::path& file);

/// Checks that a report could be written to `file`, and that it is no input that is known by now
/// and no file that git tracks. Throws an InputError that starts with `flag`.
void require_report_destination(const fs::path& file, std::string_view flag);

/// Checks again, as more inputs may be known, and writes it.
void write_report(const fs::path& file, std::string_view flag, std::string_view text);

}  // namespace userbench
