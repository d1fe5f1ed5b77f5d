#include "userbenchmark/microbenchmark/native_report.hpp"

#include "results/tree/journal.hpp"

namespace userbench {

NativeReport::NativeReport(fs::path file, fs::path copy, bool resumes)
    : file_(std::move(file)), copy_(std::move(copy)) {
  if (!resumes || !fs::exists(file_)) return;
  report_ = parse_json(read_file(file_), file_.string());
  // A kill may have come after the report took a line in, and before the journal was removed.
  for (const Json& line : read_journal(file_))
    if (line.at("position").get<std::size_t>() >= size()) append(line.at("part"));
}

std::size_t NativeReport::size() const { return is_empty() ? 0 : report_.at("benchmarks").size(); }

void NativeReport::append(const Json& part) {
  if (is_empty()) report_ = {{"context", part.at("context")}, {"benchmarks", Json::array()}};
  Json& entries = report_["benchmarks"];
  const int family = entries.empty() ? 0 : entries.back().value("family_index", 0) + 1;
  for (const Json& entry : part.value("benchmarks", Json::array()))
    entries.emplace_back(entry)["family_index"] = family;
}

void NativeReport::add(const std::string& text) {
  Json part = parse_json(text, "Google Benchmark's report");
  part["context"].erase("host_name");
  const std::size_t position = size();
  append(part);
  if (pace_.is_due()) {
    save();
  } else {
    append_to_journal(file_, dump_line(Json{{"position", position}, {"part", part}}) + '\n');
  }
}

void NativeReport::save() {
  const Clock::time_point start = Clock::now();
  const std::string document = dump_document(report_);
  write_file(file_, document);
  remove_journal(file_);
  if (!copy_.empty()) write_file(copy_, document);
  pace_.note(document.size(), start);
}

}  // namespace userbench
