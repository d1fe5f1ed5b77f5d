#include "studies/ab/wrong_code.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"

namespace userbench {
namespace {

bool is_compiled(const fs::path& file) {
  std::string start(4, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start == "\177ELF";
}

bool is_native_source(const fs::path& name) {
  constexpr std::array kEndings{".c",   ".cc",  ".cpp", ".cxx", ".h",   ".hh", ".hpp",
                                ".hxx", ".inc", ".cu",  ".cuh", ".hip", ".s",  ".f",
                                ".f90", ".pyx", ".pxd", ".rs",  ".go",  ".zig"};
  return has_item(kEndings, lowercase(name.extension().string()));
}

bool is_build_file(const fs::path& name) {
  constexpr std::array kNames{"makefile", "cmakelists.txt", "meson.build",
                              "setup.py", "cargo.toml",     "build.sh"};
  return has_item(kNames, lowercase(name.filename().string())) || name.extension() == ".cmake" ||
         name.extension() == ".mk";
}

/// Returns "ops" for libops.so.1, and for ops.cpython-312-x86_64-linux-gnu.so.
std::string target_name(const fs::path& file) {
  const std::string name = file.filename();
  const std::size_t start = name.starts_with("lib") ? 3 : 0;
  return name.substr(start, name.find('.') - start);
}

/// Whether the repository's file `own` is one that would be imported by that path.
bool is_place_of(const std::string& own, const fs::path& module) {
  constexpr std::array kRoots{"", "src/", "python/", "lib/"};
  constexpr std::array kForeign{"third_party", "thirdparty", "vendor",
                                "_vendor",     "external",   "tests"};
  if (!own.ends_with(module.native())) return false;
  const std::string root = own.substr(0, own.size() - module.native().size());
  const auto is_foreign = [&](const std::string& part) { return has_item(kForeign, part); };
  return has_item(kRoots, root) || (module.has_parent_path() && root.ends_with('/') &&
                                    std::ranges::none_of(split(root, '/'), is_foreign));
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

bool WrongCodeCheck::is_built_here(const fs::path& file) {
  const std::string target = target_name(file);
  const fs::path& root = plan_.sides[kTreatment].workspace->files();
  return std::ranges::any_of(tracked(), [&](const std::string& own) {
    if (own.find(target) != std::string::npos && is_native_source(own))
      return fs::path(own).stem() == target;
    return is_build_file(own) &&
           try_read_file(root / own).value_or("").find(target) != std::string::npos;
  });
}

/// An untracked library may be built from any source, and another only if the repository names it.
void WrongCodeCheck::vet_library(const fs::path& file, bool is_untracked) {
  if (!is_compiled(file)) return;
  auto source = std::ranges::find_if(changed(), is_native_source);
  const bool is_likely = is_untracked && source != changed().end();
  if (source == changed().end()) source = std::ranges::find_if(changed(), is_build_file);
  if (source == changed().end() || !(is_likely || is_built_here(file))) return;
  throw Failure(
      "it loaded your own {}, but {} differs between the revisions; give --build with the command "
      "that makes it inside the repository",
      fs::proximate(file).string(), *source);
}

void WrongCodeCheck::vet_module(const fs::path& file, const CaseSpec& spec,
                                const FileHashes& inputs) {
  if (file.extension() != ".py") return;
  const fs::path name = import_path(file);
  // A script's neighbours have common names, such as utils.py.
  const auto script = split_python_file(spec.subject.model ? spec.subject.model->source : "");
  if (!name.has_parent_path() && script &&
      fs::path(script->first).parent_path().filename() == file.parent_path().filename())
    return;
  for (const std::string& own : tracked()) {
    // A module that was loaded from the revision too is another of the same name.
    if (is_place_of(own, name) &&
        !inputs.contains(spec.layout.workspace.value_or(WorkspacePlace{}).tree / own))
      refuse_copy(file, own, name);
  }
}

/// Nothing says where such a package came from, so it takes a changed file that it has too.
void WrongCodeCheck::vet_package(const fs::path& package) {
  const fs::path& root = plan_.sides[kTreatment].workspace->files();
  for (const std::string& own : changed()) {
    const std::size_t start = ('/' + own + '/').find('/' + package.filename().string() + '/');
    if (start == std::string::npos) continue;
    const fs::path name = own.substr(start);
    const fs::path copy = package.parent_path() / name;
    const bool is_inner = fs::exists(root / own.substr(0, start) / "__init__.py");
    if (is_place_of(own, name) && !is_inner && fs::exists(copy)) refuse_copy(copy, own, name);
  }
}

void WrongCodeCheck::vet(std::size_t side, const CaseSpec& spec, const ProcessFacts& facts) try {
  const Workspace& workspace = *plan_.sides.at(side).workspace;
  const WorkspacePlace& place = workspace.place();
  const FileHashes inputs = facts.inputs();
  for (const auto& [file, hash] : inputs) {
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
    vet_library(original, name.has_value());
    vet_module(original, spec, inputs);
  }
  for (const std::string& folder : facts.loaded.packages) vet_package(folder);
} catch (const Failure& error) {
  throw Failure("{}: {}", kSideNames.at(side), error.what());
}

}  // namespace userbench
