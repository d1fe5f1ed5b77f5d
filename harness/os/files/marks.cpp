#include "os/files/marks.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files/content_hash.hpp"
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

void require_replaceable(const fs::path& file) {
  if (fs::exists(file) && read_mark(fs::canonical(file)) != content_hash(file))
    throw InputError("{} exists, and userbench did not write it; remove it, or choose another name",
                     file.string());
}

void mark_as_written(const fs::path& file) { leave_mark(fs::canonical(file), content_hash(file)); }

}  // namespace userbench
