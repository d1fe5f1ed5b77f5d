#include "studies/ab/wrong_code.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"

namespace userbench {
namespace {

/// Where a repository keeps what it installs.
constexpr std::array kPackageRoots{"", "src/", "python/", "lib/"};

bool is_compiled(const fs::path& file) {
  std::string start(4, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start == "\177ELF";
}

bool goes_into_builds(const fs::path& name) {
  constexpr std::array kEndings{".c",   ".cc", ".cpp", ".cxx", ".h",     ".hh", ".hpp", ".hxx",
                                ".inc", ".cu", ".cuh", ".hip", ".s",     ".f",  ".f90", ".pyx",
                                ".pxd", ".rs", ".go",  ".zig", ".cmake", ".mk"};
  constexpr std::array kNames{"makefile", "cmakelists.txt", "meson.build", "setup.py",
                              "cargo.toml"};
  return has_item(kEndings, lowercase(name.extension().string())) ||
         has_item(kNames, lowercase(name.filename().string()));
}

/// Returns a module's path from the folder that it is imported from, such as "pkg/net.py".
fs::path import_path(const fs::path& file) {
  for (fs::path root = file.parent_path(); root.has_relative_path(); root = root.parent_path())
    if (root.filename() == "site-packages") return file.lexically_relative(root);
  fs::path root = file.parent_path();
  while (root.has_relative_path() && fs::exists(root / "__init__.py")) root = root.parent_path();
  return file.lexically_relative(root);
}

[[noreturn]] void refuse_copy(const fs::path& file, const std::string& own, const fs::path& name) {
  const std::string folder = own.substr(0, own.size() - name.string().size());
  throw Failure(
      "it loaded {}, and not the revision's {}; install that with 'pip install -e', or give --env "
      "PYTHONPATH={}",
      file.string(), own, folder.empty() ? "." : folder);
}

}  // namespace

/// Returns the tracked files that differ between the sides.
const std::vector<std::string>& WrongCodeCheck::changed() {
  if (changed_) return *changed_;
  const Workspace& control = *plan_.sides[kControl].workspace;
  const Workspace& treatment = *plan_.sides[kTreatment].workspace;
  // Only these commands never write to the index. They also list a file that was merely touched.
  std::vector<std::string> command{"diff-index", "--name-only", control.commit()};
  if (!treatment.commit().empty())
    command = {"diff-tree", "-r", "--name-only", control.commit(), treatment.commit()};
  std::vector<std::string> names = control.repository().files(command);
  for (std::size_t index = 0, listed = names.size(); index < listed; ++index) {
    const fs::path submodule = control.files() / names[index];
    if (!fs::exists(submodule / ".git")) continue;
    for (const std::string& inner : Repository(submodule).files({"ls-files"}))
      names.push_back(fs::path(names[index]) / inner);
  }
  std::erase_if(names, [&](const std::string& name) {
    return content_hash(control.files() / name) == content_hash(treatment.files() / name);
  });
  return changed_.emplace(std::move(names));
}

const std::vector<std::string>& WrongCodeCheck::tracked() {
  if (tracked_) return *tracked_;
  const Repository& repository = plan_.sides[kControl].workspace->repository();
  return tracked_.emplace(repository.files({"ls-files", "--recurse-submodules"})) += changed();
}

void WrongCodeCheck::vet_library(const fs::path& file, const fs::path& name) {
  if (!is_compiled(file)) return;
  const auto source = std::ranges::find_if(changed(), goes_into_builds);
  if (source == changed().end()) return;
  throw Failure(
      "it loaded the working tree's {}, but {} differs between the revisions; give --build with "
      "the "
      "command that makes it",
      name.string(), *source);
}

void WrongCodeCheck::vet_module(const fs::path& file, const CaseSpec& spec) {
  if (file.extension() != ".py") return;
  const fs::path name = import_path(file);
  // A script's neighbours have common names, such as utils.py.
  const auto script = split_python_file(spec.subject.model ? spec.subject.model->source : "");
  const bool is_in_package = name.has_parent_path();
  if (!is_in_package && script &&
      fs::path(script->first).parent_path().filename() == file.parent_path().filename())
    return;
  for (const std::string& own : tracked()) {
    if (!own.ends_with(name.string())) continue;
    const std::string root = own.substr(0, own.size() - name.string().size());
    if (has_item(kPackageRoots, root) || (is_in_package && root.ends_with('/')))
      refuse_copy(file, own, name);
  }
}

/// Nothing says where such a package came from, so it takes a changed file that it has too.
void WrongCodeCheck::vet_package(const fs::path& folder) {
  for (const std::string& own : changed()) {
    for (const std::string_view root : kPackageRoots) {
      if (!own.starts_with(fmt::format("{}{}/", root, folder.filename().string()))) continue;
      const fs::path name = own.substr(root.size());
      if (fs::exists(folder.parent_path() / name))
        refuse_copy(folder.parent_path() / name, own, name);
    }
  }
}

void WrongCodeCheck::vet(std::size_t side, const CaseSpec& spec, const ProcessFacts& facts) try {
  const Workspace& workspace = *plan_.sides.at(side).workspace;
  const WorkspacePlace& place = workspace.place();
  for (const auto& [file, hash] : facts.inputs()) {
    const std::optional<fs::path> own = relative_inside(file, place.tree);
    const std::optional<fs::path> name = own ? own : relative_inside(file, place.repository);
    if (name && !workspace.is_borrowed(*name)) {
      if (own || *name->begin() == ".git" || content_hash(workspace.files() / *name) == hash)
        continue;
      throw Failure(
          "it read the working tree's {} by its whole path, and not the revision's; find that from "
          "the current folder or from __file__",
          name->string());
    }
    const fs::path original = name ? place.repository / *name : fs::path(file);
    if (plan_.on_shared_file) plan_.on_shared_file(original);
    if (name) vet_library(original, *name);
    vet_module(original, spec);
  }
  for (const std::string& folder : facts.loaded.packages) vet_package(folder);
} catch (const Failure& error) {
  throw Failure("{}: {}", kSideNames.at(side), error.what());
}

}  // namespace userbench
