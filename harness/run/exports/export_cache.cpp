#include "run/exports/export_cache.hpp"

#include <zlib.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "os/files/input_file.hpp"
#include "os/files/locks.hpp"
#include "os/input/value.hpp"
#include "os/process/process.hpp"
#include "results/new_run.hpp"

namespace userbench {
namespace {

/// A folder that has this file is complete. The file's time is that of the export's last use.
constexpr const char* kManifestName = "export.json";
constexpr const char* kFilesFolder = "files";

struct Manifest {
  Export files;
  double seconds = 0;
  std::map<std::string, std::uint64_t> checksums;

  JSON_MEMBERS(files, seconds, checksums)
};

std::map<std::string, std::uint64_t> checksums_in(const fs::path& folder) {
  std::map<std::string, std::uint64_t> checksums;
  std::vector<char> piece(1 << 20);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    std::uint64_t& checksum = checksums[entry.path().lexically_relative(folder)];
    InputFile file(entry, "an export", std::numeric_limits<std::uint64_t>::max());
    while (const std::size_t size = file.read(piece))
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), size);
  }
  return checksums;
}

/// An export that is damaged in any way is made again.
std::optional<Manifest> read_manifest(const fs::path& home) try {
  auto manifest = Json::parse(read_file(home / kManifestName)).get<Manifest>();
  return checksums_in(home / kFilesFolder) == manifest.checksums ? std::optional(manifest)
                                                                 : std::nullopt;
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

CachedExport take_in_use(const fs::path& home, const Manifest& manifest, Descriptor claim) {
  std::error_code read_only;
  fs::last_write_time(home / kManifestName, fs::file_time_type::clock::now(), read_only);
  return {home / kFilesFolder, manifest.files, manifest.seconds,
          std::make_shared<Descriptor>(std::move(claim))};
}

}  // namespace

fs::path exports_folder() {
  create_folders(cache_folder() / "exports");
  return fs::canonical(cache_folder() / "exports");
}

ExportDraft::ExportDraft() : folder_(exports_folder() / ("draft-" + new_run_id())) {
  // Another command takes a folder that is not claimed yet for a leftover.
  const Descriptor lock = lock_file(cache_folder() / "exports.lock");
  create_folders(folder_);
  claim_ = claim_folder(folder_);
}

ExportDraft::~ExportDraft() { remove_tree(folder_); }

std::optional<CachedExport> find_export(const std::string& key) {
  const fs::path home = exports_folder() / stable_hash(key);
  Descriptor claim = claim_folder(home);
  const std::optional<Manifest> manifest = claim ? read_manifest(home) : std::nullopt;
  return manifest ? std::optional(take_in_use(home, *manifest, std::move(claim))) : std::nullopt;
}

CachedExport ExportDraft::keep_as(const std::string& key, const Export& files) {
  const double most_bytes = most_cached_bytes();
  const fs::path home = exports_folder() / stable_hash(key);
  create_folders(home);
  Descriptor claim = claim_folder(home);
  const Descriptor lock = lock_file(home / ".lock");
  std::optional<Manifest> manifest = read_manifest(home);
  if (!manifest) {
    manifest = Manifest{files, watch_.seconds(), checksums_in(folder_)};
    remove_tree(home / kFilesFolder);
    fs::rename(folder_, home / kFilesFolder);
    write_file(home / kManifestName, dump_document(*manifest));
    const Descriptor tidying = lock_file(cache_folder() / "exports.lock");
    remove_beyond(most_bytes, home.parent_path());
  }
  return take_in_use(home, *manifest, std::move(claim));
}

}  // namespace userbench
