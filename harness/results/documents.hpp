#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "os/files/files.hpp"
#include "results/result.hpp"

namespace userbench {

/// Of every JSON document that we write. Adding a key keeps the version; changing the meaning of
/// one raises it and needs a migration in the reader.
inline constexpr int kSchemaVersion = 1;

std::string summary_document(const Result& result);
std::string process_document(const Result& run, const std::vector<Metric>& metrics);
std::string profile_document(const Profile& profile);

/// Reads a summary of ours or of TorchBench's. Throws an InputError that names `source`.
Result parse_summary(const Json& document, const std::string& source);

/// Throws an InputError if `document` is from a later release whose format differs.
void require_known_schema(const Json& document, const std::string& source);

}  // namespace userbench
