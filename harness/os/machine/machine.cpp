#include "os/machine/machine.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/procfs.hpp"
#include "os/memory/allocators.hpp"
#include "os/memory/memory.hpp"
#include "os/process/process.hpp"
#include "os/process/secrets.hpp"

namespace userbench {
namespace {

/// The instruction sets that decide which kernels LibTorch, MKL and oneDNN pick.
std::string vector_extensions(const std::string& cpuinfo) {
  constexpr std::array kRelevant{"sse4_2",      "avx",      "avx2",        "fma",
                                 "avx_vnni",    "avx512f",  "avx512_vnni", "avx512_bf16",
                                 "avx512_fp16", "amx_bf16", "amx_int8"};
  const std::vector<std::string> flags = split(find_entry(cpuinfo, "flags").value_or(""), ' ');
  std::vector<std::string> present;
  for (const char* extension : kRelevant)
    if (has_item(flags, extension)) present.emplace_back(extension);
  return join(present, " ");
}

/// Names the hardware, as in "amd-epyc-2cpu-1a2b3c". Histories are keyed by it, so never change it.
std::string fingerprint(const std::string& cpuinfo, std::int64_t cpus) {
  std::string identity;
  for (const char* key : {"vendor_id", "cpu family", "model", "model name"})
    identity += find_entry(cpuinfo, key).value_or("") + '\n';
  std::string name = lowercase(find_entry(cpuinfo, "model name").value_or("unknown"));
  name = name.substr(0, name.find('@'));
  std::ranges::replace_if(
      name, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, ' ');
  std::vector<std::string> words = split(name, ' ');
  std::erase_if(words, [](const std::string& word) {
    return word == "r" || word == "tm" || word == "cpu" || word == "processor";
  });
  return fmt::format("{}-{}cpu-{}", join(words, "-"), cpus, stable_hash(identity).substr(0, 6));
}

}  // namespace

Fields describe_machine() {
  std::string cpuinfo = try_read_file("/proc/cpuinfo").value_or("");
  cpuinfo = cpuinfo.substr(0, cpuinfo.find("\n\n"));
  const std::int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
  const CpuLimits limits = read_cpu_limits();
  utsname kernel{};
  uname(&kernel);
  return {
      {"machine", fingerprint(cpuinfo, cpus)},
      {"cpu_model", known_or_null(find_entry(cpuinfo, "model name"))},
      {"cpu_isa", vector_extensions(cpuinfo)},
      {"cpu_count", cpus},
      {"allowed_cpus", format_ranges(limits.allowed_cpus)},
      {"cpu_quota", known_or_null(limits.quota)},
      {"memory_bytes", physical_memory_bytes()},
      {"huge_pages", known_or_null(huge_page_mode())},
      {"kernel", fmt::format("{} {}", kernel.sysname, kernel.release)},
  };
}

std::optional<std::string> huge_page_mode(const fs::path& root) {
  const std::string modes = read_setting(root / "sys/kernel/mm/transparent_hugepage/enabled");
  const std::size_t open = modes.find('[');
  if (open == std::string::npos) return std::nullopt;
  return modes.substr(open + 1, modes.find(']') - open - 1);
}

Fields tuning_variables(Variables given) {
  given.merge(environment_variables());
  Fields fields;
  for (const auto& [name, value] : given)
    if (is_tuning_variable(name)) fields.emplace(name, value);
  return fields;
}

Fields describe_process() {
  Fields fields = tuning_variables({});
  fields["allocator"] = active_allocator();
  return fields;
}

Fields describe_repository() {
  // A large repository takes a while to go through, and a command may ask for each of its cases.
  static const std::optional<std::string> changes = capture_output(
      {"git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"});
  return {
      {"dirty", changes ? Scalar(!changes->empty()) : Scalar()},
      {"commit", known_or_null(capture_output({"git", "rev-parse", "--verify", "HEAD"}))},
      {"branch", known_or_null(capture_output({"git", "symbolic-ref", "--short", "HEAD"}))},
  };
}

bool is_saved_variable(std::string_view assignment) {
  constexpr std::array kSearchPaths{"PATH", "PYTHONPATH",  "LD_LIBRARY_PATH",
                                    "CXX",  "VIRTUAL_ENV", "CONDA_PREFIX"};
  return is_tuning_variable(assignment) ||
         has_item(kSearchPaths, assignment.substr(0, assignment.find('=')));
}

bool is_tuning_variable(std::string_view name) {
  constexpr std::array kPrefixes{"OMP_",     "GOMP_",          "KMP_",      "MKL_",    "DNNL_",
                                 "ONEDNN_",  "OPENBLAS_",      "ATEN_",     "MALLOC_", "TCMALLOC_",
                                 "THP_MEM_", "GLIBC_TUNABLES", "LD_PRELOAD"};
  return !names_a_secret(name) && std::ranges::any_of(kPrefixes, [&](const char* prefix) {
    return name.starts_with(prefix);
  });
}

}  // namespace userbench
