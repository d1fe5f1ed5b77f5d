#include "studies/revisions/untracked.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"

namespace userbench {
namespace {

/// Whether a file or folder is small enough to copy. It stops counting at the limit.
bool is_small(const fs::path& path) {
  constexpr std::uintmax_t kMostBytes = 64 << 20;
  constexpr int kMostFiles = 1000;
  if (!fs::is_directory(path))
    return fs::is_regular_file(path) && fs::file_size(path) <= kMostBytes;
  std::uintmax_t bytes = 0;
  int files = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
    if (bytes > kMostBytes || ++files > kMostFiles || entry.is_other()) return false;
  }
  return true;
}

/// A model may write to these files, so they are copied if that is cheap, and else linked.
void borrow(const fs::path& original, const fs::path& copy) {
  create_folders(copy.parent_path());
  try {
    if (!fs::is_symlink(original) && is_small(original)) {
      fs::copy(original, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
      return;
    }
  } catch (const fs::filesystem_error&) {
    fs::remove_all(copy);  // a part of it is unreadable, which the model may never notice
  }
  fs::create_symlink(original, copy);
}

}  // namespace

std::set<std::string> borrow_untracked(const Repository& repository, const fs::path& tree,
                                       const std::vector<fs::path>& left_out,
                                       const fs::path& record) {
  for (const std::string& name : split(try_read_file(record).value_or(""), '\0'))
    fs::remove_all(tree / name);
  std::set<std::string> names;
  for (std::string& name :
       repository.files({"ls-files", "--others", "--directory", "--no-empty-directory"})) {
    if (name.ends_with('/')) name.pop_back();
    // A folder of this revision may be a link that leads out of the checkout.
    if (!relative_inside(fs::weakly_canonical((tree / name).parent_path()), tree)) continue;
    // A new package would hide the revision's own module of that name.
    const bool is_taken =
        fs::exists(fs::symlink_status(tree / name)) || fs::exists(tree / (name + ".py"));
    if (!is_taken && fs::path(name).filename() != "__pycache__" &&
        !has_item(left_out, repository.root() / name))
      names.insert(name);
  }
  write_file(record, join({names.begin(), names.end()}, {"\0", 1}));
  for (const std::string& name : names) borrow(repository.root() / name, tree / name);
  return names;
}

void mend_outward_link(const Repository& repository, const fs::path& tree, const fs::path& name) {
  if (!fs::is_symlink(tree / name)) return;
  const fs::path target = (name.parent_path() / fs::read_symlink(tree / name)).lexically_normal();
  if (*target.begin() != "..") return;
  fs::remove(tree / name);
  fs::create_symlink((repository.root() / target).lexically_normal(), tree / name);
}

}  // namespace userbench
