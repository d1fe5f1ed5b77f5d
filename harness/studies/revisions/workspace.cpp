#include "studies/revisions/workspace.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "run/exports/export_cache.hpp"

namespace userbench {
namespace {

constexpr std::uintmax_t kLargestCopy = 64 << 20;

/// How much more may be copied.
struct Allowance {
  std::uintmax_t bytes = 4 * kLargestCopy;
  int files = 5000;

  /// Takes off the size of a file or folder if that is small. It stops counting at the limit.
  bool take(const fs::path& path) {
    constexpr int kMostFilesOfOne = 1000;
    std::uintmax_t own_bytes = fs::is_regular_file(path) ? fs::file_size(path) : 0;
    int own_files = 1;
    const auto fits = [&] {
      return own_bytes <= std::min(bytes, kLargestCopy) &&
             own_files <= std::min(files, kMostFilesOfOne);
    };
    if (fs::is_directory(path)) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
        own_bytes += entry.is_regular_file() ? entry.file_size() : 0;
        if (++own_files; !fits() || entry.is_other()) return false;
      }
    }
    if (!fits() || fs::is_other(path)) return false;
    bytes -= own_bytes;
    files -= own_files;
    return true;
  }
};

bool try_copy(const fs::path& original, const fs::path& copy, Allowance& allowance) try {
  // Code finds the files beside it by its own real path, so it is never a link.
  if (fs::is_symlink(original) || (original.extension() != ".py" && !allowance.take(original)))
    return false;
  fs::copy(original, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  return true;
} catch (const fs::filesystem_error&) {
  remove_tree(copy);  // a part of it is unreadable, which the model may never notice
  return false;
}

bool has_part_of(const std::set<std::string>& names, fs::path name) {
  for (; name.has_filename(); name = name.parent_path())
    if (names.contains(name)) return true;
  return false;
}

}  // namespace

std::vector<fs::path> own_folders(const fs::path& results) {
  return {fs::weakly_canonical(fs::absolute(results)), fs::weakly_canonical(cache_folder())};
}

Workspace::Workspace(const Repository& repository, const Checkout::Recipe& recipe, bool in_place)
    : repository_(repository), commit_(recipe.commit) {
  if (!commit_.empty() || !recipe.build.empty()) checkout_.emplace(repository, recipe);
  place_ = {.repository = repository.root(), .tree = files()};
  choose_borrowed(recipe.left_out);
  if (in_place ? checkout_.has_value() : !try_overlays()) make_copy(in_place);
  place_.folder = current_folder_in(place_.tree, repository);

  // PyTorch keeps one build for each name of an extension, whatever its sources.
  variables_["TORCH_EXTENSIONS_DIR"] = layer_.path() / "extensions";
  if (place_.tree != place_.repository)
    variables_.insert(
        {{"USERBENCH_REPOSITORY", place_.repository}, {"USERBENCH_CHECKOUT", place_.tree}});
  const fs::path temporary = layer_.path().parent_path();
  const auto lies_in_temporary = [&](const fs::path& path) {
    return relative_inside(path, temporary).has_value();
  };
  if (is_inside_any(temporary, protected_folders()) ||
      (!place_.confinement.writable.empty() &&
       std::ranges::any_of(protected_folders(), lies_in_temporary)))
    create_folders(variables_["TMPDIR"] = layer_.path() / "tmp");
}

std::vector<fs::path> Workspace::protected_folders() const {
  if (!checkout_) return {repository_.root()};
  return {repository_.root(), checkout_->tree()};
}

void Workspace::choose_borrowed(const std::vector<fs::path>& left_out) {
  const fs::path& own = files();
  const auto is_folder = [](const fs::path& path) {
    return fs::is_directory(fs::symlink_status(path));
  };
  for (std::vector<std::string> names = repository_.untracked(); !names.empty();) {
    const std::string name = std::move(names.back());
    names.pop_back();
    if (fs::path(name).filename() == "__pycache__" || has_item(left_out, repository_.root() / name))
      continue;
    // The revision may track a part of a folder that is untracked now.
    if (checkout_ && is_folder(own / name) && is_folder(repository_.root() / name)) {
      std::error_code unreadable;
      for (const fs::directory_entry& inner :
           fs::directory_iterator(repository_.root() / name, unreadable))
        names.push_back(name / inner.path().filename());
      continue;
    }
    // A folder of this revision may be a link that leads out of it, and a new package would hide
    // the revision's own module of that name.
    const bool is_taken =
        checkout_ &&
        (!relative_inside(fs::weakly_canonical((own / name).parent_path()), own) ||
         fs::exists(fs::symlink_status(own / name)) || fs::exists(own / (name + ".py")));
    if (!is_taken) borrowed_.insert(name);
  }
}

void Workspace::borrow_into(const fs::path& folder, bool only_links) {
  Allowance allowance;
  linked_.clear();
  for (const std::string& name : borrowed_) {
    const fs::path original = repository_.root() / name;
    create_folders((folder / name).parent_path());
    const bool is_code = original.extension() == ".py";
    if ((!only_links || is_code) && try_copy(original, folder / name, allowance)) continue;
    fs::create_symlink(original, folder / name);
    linked_.insert(name);
    if (!too_large_ && relative_inside(fs::weakly_canonical(original), repository_.root()))
      too_large_ = original;
  }
  std::error_code is_link;
  fs::create_directories(current_folder_in(folder, repository_), is_link);
}

bool Workspace::try_overlays() {
  std::vector<Overlay> overlays{{repository_.root(), layer_.path() / "own"}};
  if (checkout_) {
    overlays.push_back({checkout_->tree(), layer_.path() / "revision"});
    borrow_into(overlays.back().layer, false);
  }
  view_ = OverlaidView::make(overlays, {exports_folder(), layer_.path()});
  if (view_) place_.confinement = view_->confinement();
  return view_.has_value();
}

void Workspace::copy_or_link(const fs::path& from, const fs::path& to) {
  create_folders(to.parent_path());
  if (fs::is_regular_file(fs::symlink_status(from)) && fs::file_size(from) > kLargestCopy) {
    fs::create_symlink(too_large_.emplace(from), to);
  } else {
    fs::copy(from, to, fs::copy_options::copy_symlinks);
  }
}

void Workspace::make_copy(bool in_place) {
  const fs::path& from = files();
  place_.tree = layer_.path() / "copy" / repository_.root().filename();
  if (checkout_) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
      const fs::path to = place_.tree / entry.path().lexically_relative(from);
      if (fs::is_directory(entry.symlink_status())) {
        create_folders(to);
      } else {
        copy_or_link(entry, to);
      }
    }
  } else if (repository_.has_git()) {
    copy_tracked_files(repository_, place_.tree, [&](const std::string& name) {
      copy_or_link(from / name, place_.tree / name);
    });
  }
  borrow_into(place_.tree, in_place);
  if (in_place) return;
  if (const auto protection =
          write_protection(protected_folders(), {exports_folder(), layer_.path()})) {
    place_.confinement = *protection;
  } else if (too_large_) {
    throw InputError(
        "{} is too large to copy, and this kernel allows neither an overlay nor Landlock to "
        "protect "
        "it; move it out of the repository, or give --in-place to let the model write to it",
        printable(too_large_->string()));
  }
}

fs::path Workspace::locate(const fs::path& folder, const fs::path& path) const {
  // A relative path that leaves the repository starts from the real one.
  const std::optional<fs::path> inner = relative_inside(folder, place_.tree);
  fs::path named =
      fs::absolute((inner ? place_.repository / *inner : folder) / path).lexically_normal();
  // A shell may have reached the repository through a link.
  const fs::path real = fs::weakly_canonical(named.parent_path()) / named.filename();
  std::optional<fs::path> own = relative_inside(named, place_.repository);
  if (!own) own = relative_inside(real, place_.repository);
  if (!own || relative_inside(real, place_.tree)) return named;
  // Outside the overlays, a borrowed file is only in the working tree.
  return has_part_of(view_ ? borrowed_ : linked_, *own) ? named : place_.tree / *own;
}

bool Workspace::is_borrowed(const fs::path& name) const { return has_part_of(borrowed_, name); }

}  // namespace userbench
