#include "results/tree/journal.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"

namespace userbench {
namespace {

fs::path journal_of(const fs::path& summary) {
  std::error_code not_a_link;
  const fs::path target = summary.parent_path() / fs::read_symlink(summary, not_a_link);
  return (not_a_link ? summary : target).string() + ".journal";
}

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

std::vector<Json> read_journal(const fs::path& summary) {
  const std::string text = try_read_file(journal_of(summary)).value_or("");
  std::vector<Json> entries;
  // A line that a kill cut short has no line end.
  for (const std::string& line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    Json entry = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (entry.is_object()) {
      entries.push_back(std::move(entry));
    } else {
      print_warning("skipped a damaged line of {}", journal_of(summary).string());
    }
  }
  return entries;
}

std::string with_journal(std::string text, const fs::path& summary) try {
  std::vector<Json> entries = read_journal(summary);
  if (entries.empty()) return text;
  Json document = parse_json(text, summary.string());
  // Another kind of file may have taken the summary's place.
  if (!document.contains("run_id")) return text;
  std::unordered_map<std::string, Json> finished;
  for (Json& entry : entries) {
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
