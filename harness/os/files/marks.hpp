#pragma once

#include <string>

// What this user's own commands have made, noted in the cache folder, where no result can reach.
namespace userbench {

/// A cache that cannot be written only means that the thing is later taken for a stranger's.
void leave_mark(const std::string& subject, const std::string& text);

/// Returns an empty text if there is no such mark.
std::string read_mark(const std::string& subject);

}  // namespace userbench
