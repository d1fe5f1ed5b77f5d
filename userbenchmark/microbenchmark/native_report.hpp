#pragma once

#include "base/json.hpp"
#include "os/files/files.hpp"
#include "os/files/rewrite_pace.hpp"

namespace userbench {

/// The JSON of all cases so far, as one of Google Benchmark's own programs would write it.
class NativeReport {
 public:
  /// The report goes to `file`, and to `copy` unless that is empty. One that resumes starts with
  /// what the earlier run left in `file` and its journal.
  NativeReport(fs::path file, fs::path copy, bool resumes);

  /// Adds the JSON of one process, and makes it safe from a kill.
  void add(const std::string& text);
  void save();

  [[nodiscard]] bool is_empty() const { return report_.is_null(); }
  [[nodiscard]] const fs::path& file() const { return file_; }

 private:
  [[nodiscard]] std::size_t size() const;
  void append(const Json& part);

  fs::path file_;
  fs::path copy_;
  Json report_;
  RewritePace pace_;
};

}  // namespace userbench
