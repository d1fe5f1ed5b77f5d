#include "os/memory/children.hpp"

#include <fmt/format.h>

#include "os/machine/procfs.hpp"

namespace userbench {
namespace {

std::vector<int> descendants_of(int ancestor) {
  std::vector<int> family{ancestor};
  for (std::size_t index = 0; index < family.size(); ++index) {
    std::error_code gone;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", family[index]), gone), end;
         thread != end; thread.increment(gone)) {
      for (const std::string& child : split(read_setting(thread->path() / "children"), ' '))
        family.push_back(static_cast<int>(parse_integer(child).value_or(0)));
    }
  }
  family.erase(family.begin());
  return family;
}

std::int64_t summed_bytes(const std::vector<int>& processes, const char* file,
                          std::initializer_list<const char*> keys) {
  std::int64_t kibibytes = 0;
  for (const int process : processes) {
    const std::string text = read_setting(fmt::format("/proc/{}/{}", process, file));
    for (const char* key : keys) kibibytes += find_count(text, key).value_or(0);
  }
  return kibibytes * 1024;
}

}  // namespace

void ChildMemory::look(int ancestor, int counted) {
  // A full reading walks every page, and a loader gets ahead meanwhile, so it must be rare.
  constexpr int kRestFactor = 100;
  constexpr double kNotableGrowth = 1.02;
  std::vector<int> children = descendants_of(ancestor);
  std::erase(children, counted);
  const std::int64_t resident = summed_bytes(children, "status", {"VmRSS"});
  const Clock::time_point start = Clock::now();
  if (start < due_ &&
      static_cast<double>(resident) <= kNotableGrowth * static_cast<double>(resident_bytes_))
    return;
  peak_bytes_ = std::max(
      peak_bytes_, summed_bytes(children, "smaps_rollup", {"Private_Clean", "Private_Dirty"}));
  resident_bytes_ = resident;
  due_ = start + (kRestFactor * (Clock::now() - start));
}

}  // namespace userbench
