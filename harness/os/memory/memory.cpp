#include "os/memory/memory.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.hpp"
#include "os/files/files.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/procfs.hpp"

namespace userbench {
namespace {

std::optional<std::int64_t> read_counter(const fs::path& file, std::string_view key) {
  return find_count(read_setting(file), key);
}

/// A sandbox may refuse the write. Every caller works without it.
void try_to_set(const char* file, std::string_view value) {
  const Descriptor setting(open(file, O_WRONLY | O_CLOEXEC));
  if (setting) write_all(setting.get(), value);
}

/// Returns what a control group may still take. The kernel frees its file cache on demand.
std::optional<std::int64_t> room_in_group(const fs::path& group) {
  for (const auto& [limit_file, use_file, prefix] :
       {std::tuple{"memory.max", "memory.current", ""},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}}) {
    const std::optional<std::int64_t> limit = parse_integer(read_setting(group / limit_file));
    if (!limit) continue;
    std::int64_t used = parse_integer(read_setting(group / use_file)).value_or(0);
    for (const std::string& line : split(read_setting(group / "memory.stat"), '\n')) {
      const std::vector<std::string> words = split(line, ' ');
      if (words.size() == 2 && words[0].starts_with(prefix) && words[0].ends_with("active_file"))
        used -= parse_integer(words[1]).value_or(0);
    }
    return std::max<std::int64_t>(0, *limit - std::max<std::int64_t>(0, used));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> available_memory_bytes(const fs::path& root) {
  const std::optional<std::int64_t> kibibytes = read_counter(root / "proc/meminfo", "MemAvailable");
  if (!kibibytes) return std::nullopt;
  std::int64_t bytes = *kibibytes * 1024;
  for (const fs::path& group : control_groups("memory", root))
    bytes = std::min(bytes, room_in_group(group).value_or(bytes));
  return bytes;
}

std::int64_t physical_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

std::optional<std::int64_t> peak_resident_bytes() {
  const std::optional<std::int64_t> kibibytes = read_counter("/proc/self/status", "VmHWM");
  return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
}

std::optional<std::int64_t> library_bytes(int pid) {
  const std::optional<std::string> maps = try_read_file(fmt::format("/proc/{}/smaps", pid));
  if (!maps) return std::nullopt;
  std::int64_t kibibytes = 0;
  bool is_library = false;
  for (const std::string& line : split(*maps, '\n')) {
    // A mapping's first line starts with its address, and the others with a capital.
    if (std::isupper(static_cast<unsigned char>(line.front())) == 0)
      is_library = line.ends_with(".so") || line.find(".so.") != std::string::npos;
    if (is_library && line.starts_with("Rss:")) kibibytes += find_count(line, "Rss").value_or(0);
  }
  return kibibytes * 1024;
}

void reset_peak_resident_bytes() {
  malloc_trim(0);
  try_to_set("/proc/self/clear_refs", "5");
}

void limit_to_available_memory() {
  constexpr double kShare = 0.95;
  const std::optional<std::int64_t> available = available_memory_bytes();
  const std::optional<std::int64_t> held = read_counter("/proc/self/status", "VmData");
  rlimit limit{};
  if (!available || !held || getrlimit(RLIMIT_DATA, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
    return;
  limit.rlim_cur = static_cast<rlim_t>((1024 * static_cast<double>(*held)) +
                                       (kShare * static_cast<double>(*available)));
  setrlimit(RLIMIT_DATA, &limit);
}

void volunteer_for_oom_kill() { try_to_set("/proc/self/oom_score_adj", "1000"); }

std::optional<std::int64_t> oom_kill_count() { return read_counter("/proc/vmstat", "oom_kill"); }

std::optional<std::string> library_at(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return std::nullopt;
  std::error_code gone;
  const fs::path path = fs::canonical(info.dli_fname, gone);
  return gone ? info.dli_fname : path.string();
}

}  // namespace userbench
