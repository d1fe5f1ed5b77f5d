#include "run/exports/export_cache.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "os/files/locks.hpp"
#include "os/input/value.hpp"
#include "os/process/pauses.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

/// A folder that has this file is complete. The file's time is that of the export's last use.
constexpr const char* kManifestName = "export.json";
constexpr const char* kFilesFolder = "files";

struct Manifest {
  Export files;
  double seconds = 0;
  std::string sources_hash;

  JSON_MEMBERS(files, seconds, sources_hash)
};

std::string hash_of_sources(const Export& files) {
  std::string hashes;
  for (const std::string& source : files.loaded.sources)
    hashes += stable_hash(try_read_file(source).value_or("missing"));
  return stable_hash(hashes);
}

/// An export that somebody has damaged is made again.
std::optional<Manifest> read_manifest(const fs::path& home) try {
  auto manifest = Json::parse(read_file(home / kManifestName)).get<Manifest>();
  const auto is_there = [&](const std::string& name) {
    return fs::exists(home / kFilesFolder / name);
  };
  if (!is_there(manifest.files.file) || !std::ranges::all_of(manifest.files.inputs, is_there))
    return std::nullopt;
  return manifest;
} catch (const std::exception&) {
  return std::nullopt;
}

double most_cached_bytes() {
  constexpr const char* kName = "USERBENCH_EXPORT_CACHE_GB";
  constexpr double kDefaultGigabytes = 10;
  const std::string given = environment_variables()[kName];
  return 1e9 * (given.empty() ? kDefaultGigabytes : Value{given, kName}.as_number());
}

/// Another process may be removing the same files, so this passes over any that are gone.
double bytes_below(const fs::path& folder) {
  double bytes = 0;
  std::error_code gone;
  for (fs::recursive_directory_iterator walk(folder, gone); walk != end(walk);
       walk.increment(gone)) {
    const std::uintmax_t size = walk->file_size(gone);
    bytes += gone ? 0 : static_cast<double>(size);
  }
  return bytes;
}

void remove_beyond(double most_bytes, const fs::path& cache) {
  std::multimap<fs::file_time_type, fs::path> oldest_first;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache))
    oldest_first.emplace(fs::last_write_time(entry.path() / kManifestName, gone), entry.path());
  double bytes = bytes_below(cache);
  for (const auto& [time, home] : oldest_first) {
    const bool is_complete = fs::exists(home / kManifestName);
    if ((is_complete && bytes <= most_bytes) || is_claimed(home)) continue;
    bytes -= bytes_below(home);
    fs::remove(home / kManifestName, gone);
    fs::remove_all(home, gone);
  }
}

Manifest make_anew(const fs::path& home, const std::function<Export(const fs::path&)>& make) {
  const double most_bytes = most_cached_bytes();
  fs::remove_all(home / kFilesFolder);
  create_folders(home / kFilesFolder);
  const Stopwatch watch;
  Manifest manifest;
  try {
    manifest.files = make(home / kFilesFolder);
  } catch (const std::exception&) {
    fs::remove_all(home / kFilesFolder);
    throw;
  }
  manifest.seconds = watch.seconds();
  manifest.sources_hash = hash_of_sources(manifest.files);
  write_file(home / kManifestName, dump_document(manifest));
  remove_beyond(most_bytes, home.parent_path());
  return manifest;
}

}  // namespace

CachedExport cached_export(std::string key, const std::function<Export(const fs::path&)>& make) {
  while (true) {
    const fs::path home = fs::absolute(cache_folder()) / "exports" / stable_hash(key);
    create_folders(home);
    auto claim = std::make_shared<Descriptor>(claim_folder(home));
    const Descriptor lock = lock_file(home / ".lock");
    std::optional<Manifest> manifest = read_manifest(home);
    if (!manifest) manifest = make_anew(home, make);
    // Only an export tells which sources it read. After an edit, their content leads to the next.
    if (const std::string now = hash_of_sources(manifest->files); now != manifest->sources_hash) {
      key += now;
      continue;
    }
    std::error_code read_only;
    fs::last_write_time(home / kManifestName, fs::file_time_type::clock::now(), read_only);
    return {home / kFilesFolder, manifest->files, manifest->seconds, std::move(claim)};
  }
}

}  // namespace userbench
