#include "studies/race/saving.hpp"

#include "base/errors.hpp"
#include "os/files/marks.hpp"

namespace userbench {
namespace {

/// Loaders go by the ending, and nobody knows the winner's format beforehand.
fs::path with_ending(fs::path file, const fs::path& ending) {
  return format_of(file) ? file.replace_extension(ending) : file += ending;
}

}  // namespace

void require_savable(const fs::path& file) {
  if (!file.has_filename() || fs::is_directory(file))
    throw InputError("--save: {} is a folder; name a file", file.string());
  for (const char* ending : {".pt", ".pt2", ".onnx"})
    require_replaceable(with_ending(file, ending));
  fs::create_directories(fs::absolute(file).parent_path());
}

fs::path save_export(const CachedExport& made, const fs::path& file) {
  const fs::path source = made.folder / made.files.file;
  fs::path saved = with_ending(file, source.extension());
  std::map<fs::path, fs::path> copies{{saved, source}};
  // An ONNX file of over 2 GB names the files beside it that hold its weights.
  for (const fs::path& beside : fs::directory_iterator(made.folder)) {
    const std::string name = beside.filename();
    if (beside != source && !has_item(made.files.inputs, name))
      copies.emplace(saved.parent_path() / name, beside);
  }
  for (const auto& [copy, original] : copies) require_replaceable(copy);
  for (const auto& [copy, original] : copies) {
    fs::copy_file(original, copy, fs::copy_options::overwrite_existing);
    mark_as_written(copy);
  }
  return saved;
}

}  // namespace userbench
