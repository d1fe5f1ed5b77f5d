#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"

// From a saved result or comparison to its document, however an editor or a converter left it.
namespace userbench {

std::string read_result_text(const fs::path& file);

/// Takes the quotes off numbers, and the capitals off the format's own keys and words.
Json tidied(Json document);

/// Throws an InputError with the line of a word that stands where a number should, if there is one.
void require_numbers(const Json& document, const fs::path& file);

/// Throws an InputError that names the file, also for a schema version that we do not know.
Json read_document(const fs::path& file);

}  // namespace userbench
