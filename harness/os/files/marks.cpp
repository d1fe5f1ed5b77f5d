#include "os/files/marks.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"

namespace userbench {
namespace {

fs::path mark_file(const std::string& subject) {
  return cache_folder() / "marks" / stable_hash(subject);
}

}  // namespace

void leave_mark(const std::string& subject, const std::string& text) try {
  create_folders(mark_file(subject).parent_path());
  write_file(mark_file(subject), subject + '\0' + text);
} catch (const InputError&) {
  return;
}

std::string read_mark(const std::string& subject) try {
  const std::string mark = read_file(mark_file(subject));
  return mark.starts_with(subject + '\0') ? mark.substr(subject.size() + 1) : "";
} catch (const InputError&) {
  return "";
}

}  // namespace userbench
