#include "trace/events/kernels.hpp"

#include <utility>

#include "base/text.hpp"
#include "trace/events/nesting.hpp"

namespace userbench {
namespace {

/// Returns the modules of each name that is a mark.
std::map<NameId, std::vector<NameId>> marks_in(const Timeline& timeline) {
  constexpr std::string_view kPrefix = "userbench.kernel#";
  std::map<NameId, std::vector<NameId>> marks;
  for (NameId name = 0; name < timeline.names.size(); ++name) {
    if (!timeline.names[name].starts_with(kPrefix)) continue;
    std::vector<NameId>& covered = marks[name];
    for (const std::string& number : split(timeline.names[name].substr(kPrefix.size()), ',')) {
      const std::int64_t module = parse_integer(number).value_or(-1);
      if (module >= 0 && std::cmp_less(module, timeline.modules.size()))
        covered.push_back(static_cast<NameId>(module));
    }
  }
  return marks;
}

/// The events that follow a mark within its parent. The longest is the kernel, and the others
/// allocate or view its tensors.
struct MarkedRun {
  std::span<const NameId> covered;
  const Event* parent = nullptr;
  Event* longest = nullptr;
};

}  // namespace

void assign_kernel(Timeline& timeline, Event& kernel, std::span<const NameId> covered) {
  if (covered.empty()) return;
  kernel.module = covered.front();
  FusedKernel fused{timeline.names[kernel.name], timeline.modules[kernel.module].path};
  for (const NameId other : covered) {
    if (!timeline.modules.is_within(kernel.module, other))
      fused.covers.push_back(timeline.modules[other].path);
  }
  if (!fused.covers.empty())
    timeline.fused[fused] += static_cast<double>(kernel.end_ns - kernel.start_ns) / 1e3;
}

void resolve_kernel_marks(Timeline& timeline) {
  const std::map<NameId, std::vector<NameId>> marks = marks_in(timeline);
  if (marks.empty()) return;
  std::vector<MarkedRun> runs;
  visit_nested(timeline.events, [&](Event& event, const Event* parent) {
    if (const auto mark = marks.find(event.name); mark != marks.end()) {
      runs.push_back({mark->second, parent});
      return;
    }
    if (runs.empty() || parent == nullptr || parent != runs.back().parent) return;
    MarkedRun& run = runs.back();
    if (!run.covered.empty()) event.module = run.covered.front();
    if (run.longest == nullptr ||
        event.end_ns - event.start_ns > run.longest->end_ns - run.longest->start_ns)
      run.longest = &event;
  });
  for (const MarkedRun& run : runs)
    if (run.longest != nullptr) assign_kernel(timeline, *run.longest, run.covered);
  std::erase_if(timeline.events, [&](const Event& event) { return marks.contains(event.name); });
}

}  // namespace userbench
