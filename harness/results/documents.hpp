#pragma once

#include <string>
#include <vector>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "os/files/files.hpp"
#include "results/result.hpp"

namespace userbench {

/// The version of every JSON document that we write. Adding a key keeps the version; changing the
/// meaning of one raises it and needs a migration in the reader. Version 2 redefined the metrics
/// `throughput` and `cmem`.
inline constexpr int kSchemaVersion = 2;

std::string summary_document(const Result& result);
/// Returns one case of a run as a line for the journal of its summary.
std::string journal_line(const Result& run, const CaseResult& entry);
std::string process_document(const Result& run, const std::vector<Metric>& metrics);

/// Returns the document of a profile, a comparison or the like, with the schema version first.
std::string versioned_document(const Json& members);

inline bool is_comparison(const Json& document) {
  return document.contains("verdict") && document.contains("rows");
}
inline bool is_tuning(const Json& document) {
  return document.contains("objective") && document.contains("attempts");
}

/// Reads a summary of ours or of TorchBench's. Throws an InputError that names `source`.
Result parse_summary(const Json& document, const std::string& source);

/// Throws an InputError if `document` is from a later release whose format differs.
void require_known_schema(const Json& document, const std::string& source);

/// Reads what versioned_document() wrote. Throws an InputError that names `source` and the `kind`.
template <class Saved>
Saved parse_versioned(const Json& document, const std::string& source,
                      const std::string& kind) try {
  require_known_schema(document, source);
  return document.get<Saved>();
} catch (const Json::exception& error) {
  throw InputError(source + ": damaged " + kind + ": " + describe_json_error(error));
}

}  // namespace userbench
