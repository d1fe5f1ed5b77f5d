#include "results/tree/journal.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

fs::path journal_of(const fs::path& summary) { return summary.string() + ".journal"; }

}  // namespace

void append_to_journal(const fs::path& summary, std::string_view line) {
  const Descriptor journal = open_for_append(journal_of(summary));
  if (write_all(journal.get(), line) && fdatasync(journal.get()) == 0) return;
  throw InputError("cannot write {}: {}", journal_of(summary).string(), errno_text());
}

void remove_journal(const fs::path& summary) {
  std::error_code absent;
  fs::remove(journal_of(summary), absent);
}

std::string with_journal(std::string text, const fs::path& summary) try {
  const std::optional<std::string> journal = try_read_file(journal_of(summary));
  if (!journal) return text;
  Json document = parse_json(text, summary.string());
  std::unordered_map<std::string, Json> finished;
  // A line that a kill cut short has no line end.
  for (const std::string& line : split(journal->substr(0, journal->rfind('\n') + 1), '\n')) {
    Json entry = parse_json(line, journal_of(summary).string());
    const std::string id = entry.at("case").at("id");
    if (entry.at("run_id") == document.at("run_id")) finished[id] = std::move(entry);
  }
  for (Json& saved : document.at("cases")) {
    const auto found = finished.find(saved.at("id"));
    if (found == finished.end() || saved.at("status") != "pending") continue;
    saved = std::move(found->second.at("case"));
    for (const char* key : {"environ", "metrics", "metric_info"})
      document.at(key).update(found->second.at(key));
  }
  return dump_document(document);
} catch (const Json::exception& error) {
  throw InputError("{}: does not fit its summary: {}; remove it to read the summary alone",
                   journal_of(summary).string(), describe_json_error(error));
}

}  // namespace userbench
