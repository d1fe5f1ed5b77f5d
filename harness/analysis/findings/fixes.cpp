#include "analysis/findings/fixes.hpp"

#include "base/sequences.hpp"
#include "os/memory/allocators.hpp"

namespace userbench {
namespace {

/// Returns the name that a profile's `open_fixes` would have for it, if it is among those.
std::optional<std::string> surveyed_name(const Fields& fix) {
  const auto& [key, value] = *fix.begin();
  if (fix == fixes::mixed_precision() || fix == fixes::tf32() || fix == fixes::compile())
    return to_text(value);
  if (key == kLoaderWorkers) return key + '=' + to_text(value);
  return key == "channels_last" || is_loop_setting(key) ? std::optional(key) : std::nullopt;
}

bool has_convolutions(const Profile& profile) {
  return has_item(profile.rows, "aten::convolution", &ProfileRow::name);
}

/// Compiled code hides its autocast from the engine, but not its tensors from the profiler.
bool has_16_bit_tensors(const Profile& profile) {
  return std::ranges::any_of(profile.rows, [](const ProfileRow& row) {
    return row.dtypes.contains("bfloat16") || row.dtypes.contains("float16");
  });
}

}  // namespace

Fields fixes::loader_workers(const Observation& seen) {
  constexpr double kMostWorkers = 8;
  return {{kLoaderWorkers,
           static_cast<std::int64_t>(std::clamp(seen.cpus.value_or(2), 1.0, kMostWorkers))}};
}

Fields fixes::keeping_allocator(const Observation& seen) {
  if (seen.allocator == "tcmalloc") return {};
  // A script can have tcmalloc without a line of ours in it.
  const bool takes_pool = seen.has_pool && seen.allocator != kPoolAllocator && !seen.is_script();
  return {{"allocator", takes_pool ? kPoolAllocator : "tcmalloc"}};
}

bool is_open(const Observation& seen, const Fields& fix) {
  if (fix.empty() || seen.settings.with(fix) == seen.settings) return false;
  if (fix == fixes::mixed_precision() &&
      (!seen.has_native_bf16 || has_16_bit_tensors(seen.profile) ||
       (seen.settings.names_lower_precision() && seen.settings.precision != "tf32")))
    return false;
  const std::optional<std::string> name = surveyed_name(fix);
  if (name && seen.profile.open_fixes) return has_item(*seen.profile.open_fixes, *name);
  if (seen.is_script()) return fix.contains("allocator") || fix.contains("threads");
  return !is_loop_setting(fix.begin()->first) &&
         (fix != fixes::compile() || seen.settings.backend.empty());
}

std::vector<Fields> likely_fixes(const Observation& seen) {
  std::vector<Fields> all{fixes::mixed_precision(), fixes::fused_optimizer()};
  if (has_convolutions(seen.profile)) all.push_back(fixes::channels_last());
  if (seen.settings.is_on_gpu()) {
    all += {fixes::tf32(), fixes::pinned_memory()};
  } else {
    if (seen.allocator == kSystemAllocator) all.push_back(fixes::keeping_allocator(seen));
    if (const std::int64_t threads = seen.settings.threads.value_or(1); threads > 1)
      all.push_back({{"threads", threads / 2}});
  }
  if (seen.is_python && seen.settings.backend.empty()) all.push_back(fixes::compile());
  std::erase_if(all, [&](const Fields& fix) { return !is_open(seen, fix); });
  return all;
}

}  // namespace userbench
