#pragma once

#include <filesystem>
#include <string>

// What this user's own commands have made, noted in the cache folder, where no result can reach.
namespace userbench {

/// A cache that cannot be written only means that the thing is later taken for a stranger's.
void leave_mark(const std::string& subject, const std::string& text);

/// Returns an empty text if there is no such mark.
std::string read_mark(const std::string& subject);

/// Throws an InputError if the file exists, and is not as mark_as_written() saw it.
void require_replaceable(const std::filesystem::path& file);
void mark_as_written(const std::filesystem::path& file);

}  // namespace userbench
