#include "os/memory/allocators.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "os/memory/memory.hpp"

namespace userbench {
namespace {

constexpr const char* kRequestVariable = "USERBENCH_ALLOCATOR";

struct MallocLibrary {
  std::string_view name;
  /// The library's file names, in order of preference.
  std::array<std::string_view, 2> files;
  std::string_view conda_package;
  std::string_view debian_package;
};

constexpr std::array kLibraries{
    MallocLibrary{"jemalloc", {"libjemalloc.so.2", "libjemalloc.so"}, "jemalloc", "libjemalloc2"},
    MallocLibrary{"tcmalloc",
                  {"libtcmalloc_minimal.so.4", "libtcmalloc.so.4"},
                  "gperftools",
                  "libtcmalloc-minimal4"},
};

/// torch.backends.xeon.run_cpu uses these. By default, jemalloc unmaps each large block at once.
constexpr const char* kJemallocSettings =
    "oversize_threshold:1,background_thread:true,metadata_thp:auto";

/// Where the loader looks for this program's own libraries.
std::vector<fs::path> library_folders() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage((sizes.dls_size / sizeof(Dl_serinfo)) + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  std::vector<fs::path> folders;
  for (const Dl_serpath& entry : std::span(&storage.front().dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(entry.dls_name);
  return folders;
}

std::string find_library(const MallocLibrary& library) {
  for (const fs::path& folder : library_folders()) {
    for (const std::string_view file : library.files) {
      std::error_code absent;
      if (!fs::exists(folder / file, absent)) continue;
      // LD_PRELOAD cannot quote a space or colon, so the loader then gets only the file's name.
      const std::string path = fs::absolute(folder / file).lexically_normal();
      return path.find_first_of(" :") == std::string::npos ? path : std::string(file);
    }
  }
  throw InputError(
      "{} is not installed; add conda-forge's {} or Debian's {}, or put the folder of {} on "
      "LD_LIBRARY_PATH",
      library.name, library.conda_package, library.debian_package, library.files[0]);
}

std::string requested_allocator() { return environment_variables()[kRequestVariable]; }

}  // namespace

std::vector<std::string> allocator_names() {
  return {kSystemAllocator, "jemalloc", "tcmalloc", kPoolAllocator};
}

fs::path pool_library() { return program_folder().parent_path() / "lib/libuserbench-pool.so"; }

Variables allocator_variables(const std::string& name, Variables given) {
  Variables variables{{kRequestVariable, name}};
  if (name == kPoolAllocator) variables["USERBENCH_POOL_LIBRARY"] = pool_library();
  const auto* library = std::ranges::find(kLibraries, name, &MallocLibrary::name);
  if (library == kLibraries.end()) return variables;
  variables["LD_PRELOAD"] = join_by_colon(find_library(*library), given["LD_PRELOAD"]);
  if (name == "jemalloc" && !given.contains("MALLOC_CONF"))
    variables["MALLOC_CONF"] = kJemallocSettings;
  return variables;
}

Variables steady_heap_variables(Variables given) {
  // By default, whether freed memory goes back to the kernel, and must be faulted in again in the
  // next step, depends on the order of a process's first allocations. Blocks of 32 MiB or more
  // always go back, and still do. Huge pages spread each tensor evenly over the caches.
  const std::string tunables =
      "glibc.malloc.trim_threshold=1099511627776:glibc.malloc.mmap_threshold=33554432:"
      "glibc.malloc.top_pad=67108864:glibc.malloc.hugetlb=1";
  return {{"GLIBC_TUNABLES", join_by_colon(tunables, given["GLIBC_TUNABLES"])}};
}

bool is_heap_variable(std::string_view name) {
  return name.starts_with("MALLOC_") || name == "GLIBC_TUNABLES" || name == "LD_PRELOAD";
}

bool wants_pool_allocator() { return requested_allocator() == kPoolAllocator; }

std::string active_allocator() {
  std::string requested = requested_allocator();
  const std::string file =
      fs::path(library_at(dlsym(RTLD_DEFAULT, "malloc")).value_or("unknown")).filename();
  if (requested == kPoolAllocator || (!requested.empty() && file.starts_with("lib" + requested)))
    return requested;
  return file.starts_with("libc.") || file.starts_with("libc-") ? kSystemAllocator : file;
}

}  // namespace userbench
