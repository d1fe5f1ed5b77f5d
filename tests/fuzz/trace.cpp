#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "os/process/process.hpp"
#include "results/documents.hpp"
#include "tests/fuzz/parsers.hpp"
#include "trace/chrome/merge.hpp"
#include "trace/chrome/reader.hpp"
#include "trace/events/attribution.hpp"
#include "trace/profile/csv.hpp"
#include "trace/profile/diff.hpp"
#include "trace/profile/flame.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench::fuzz {
namespace {

void analyse(const fs::path& file) {
  Timeline timeline = read_chrome_trace(file, {.inputs = true, .stacks = true}).timeline;
  attribute(timeline, 4);
  const Profile profile = key_averages(timeline, {kEverythingApart, true, true});
  for (const ProfileRow& row : profile.rows)
    expect(row.self_us >= 0, "self time is never negative");
  expect(Json::accept(versioned_document(profile)), "a profile is JSON");
  render_profile(profile, {.group_by = "module"});
  profile_csv(profile);
  const FlameFrame root = flame_graph(timeline);
  folded_stacks(root);
  flame_page(root, "title");

  const std::vector<int> steps = steps_of(timeline);
  if (!steps.empty()) keep_steps(timeline, {steps.front()});
  std::ignore = ProfileDiff(profile, key_averages(timeline)).render({}, 80);
}

void merge(const fs::path& file, bool from_zero) {
  static constexpr std::string_view kOther =
      R"({"baseTimeNanoseconds": 1700000000000000000, "traceEvents": [{"ph": "i", "ts": 1}]})";
  const Descriptor other = make_memory_file(kOther);
  const fs::path output = fs::temp_directory_path() / fmt::format("userbench-{}.json", getpid());
  merge_traces({file, fmt::format("/proc/self/fd/{}", other.get())}, output, from_zero);
  const std::string merged = read_file(output);
  fs::remove(output);
  expect(Json::accept(merged), "a merged trace is JSON");
}

}  // namespace

void trace(std::string_view bytes) {
  const Descriptor memory = make_memory_file(bytes);
  const fs::path file = fmt::format("/proc/self/fd/{}", memory.get());
  Problems refusals;
  refusals.attempt([&] { analyse(file); });
  refusals.attempt([&] { merge(file, bytes.size() % 2 == 0); });
}

}  // namespace userbench::fuzz
