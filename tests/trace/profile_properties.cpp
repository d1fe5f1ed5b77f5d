#include <fmt/format.h>

#include <random>
#include <tuple>

#include "tests/support/properties.hpp"
#include "trace/chrome/reader.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/events/attribution.hpp"
#include "trace/profile/flame.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench {
namespace {

/// Random trees of calls on a few threads, and the time that their roots cover.
struct Calls {
  Timeline timeline;
  std::int64_t covered_ns = 0;

  Calls() {
    for (int name = 0; name < 4; ++name) timeline.names.intern("op" + awkward_text());
    for (int thread = pick(1, 3); thread > 0; --thread) {
      const std::int64_t start_ns = std::int64_t{pick(0, 1'000'000)} * 1'000'003;
      covered_ns += fill(timeline.local_thread(thread), start_ns, start_ns + pick(1, 1'000'000), 4);
    }
    // Of two with the same span the outer comes first, so only that order is kept.
    std::ranges::stable_sort(timeline.events, {}, [](const Event& event) {
      return ((event.start_ns * 31) + event.end_ns) % 97;
    });
    attribute(timeline);
  }

  /// Returns how much of the span its new children cover.
  std::int64_t fill(NameId thread, std::int64_t from_ns, std::int64_t to_ns, int levels) {
    std::int64_t children_ns = 0;
    for (int child = levels == 0 ? 0 : pick(0, 3); child > 0 && from_ns < to_ns; --child) {
      // Children often touch one another and their parent's ends.
      const std::int64_t start_ns = toss() ? from_ns : from_ns + pick(0, last(to_ns - from_ns));
      from_ns = pick(0, 3) == 0 ? to_ns : start_ns + 1 + pick(0, last(to_ns - start_ns));
      timeline.events.push_back({.start_ns = start_ns,
                                 .end_ns = from_ns,
                                 .name = static_cast<NameId>(pick(0, last(timeline.names.size()))),
                                 .thread = thread});
      children_ns += from_ns - start_ns;
      fill(thread, start_ns, from_ns, levels - 1);
    }
    return children_ns;
  }

  static int last(std::int64_t count) { return static_cast<int>(count) - 1; }
};

auto spans_of(const Timeline& timeline) {
  std::multiset<std::tuple<std::string, std::string, std::int64_t, std::int64_t>> spans;
  for (const Event& event : timeline.events) {
    spans.emplace(timeline.threads[event.thread].id, timeline.names[event.name], event.start_ns,
                  event.end_ns);
  }
  return spans;
}

struct Span {
  int name;
  int start_ns;
  int end_ns;
};

/// No two spans have the same ends, since only the file's order says which of those is the outer.
std::vector<Span> overlapping_spans() {
  std::map<std::pair<int, int>, int> names;
  for (int count = pick(1, 30); count > 0; --count) {
    const int start_ns = pick(0, 5000);
    names[{start_ns, start_ns + pick(1, 3000)}] = pick(0, 3);
  }
  std::vector<Span> spans;
  spans.reserve(names.size());
  for (const auto& [ends, name] : names) spans.push_back({name, ends.first, ends.second});
  return spans;
}

Timeline read_back(const std::vector<Span>& spans, std::int64_t shift_ns, const fs::path& file) {
  std::string text;
  for (const auto& [name, start_ns, end_ns] : spans) {
    text += fmt::format(R"({}{{"ph":"X","name":"op{}","ts":{}.{:03},"dur":{}e-3}})",
                        text.empty() ? '[' : ',', name, (shift_ns + start_ns) / 1000,
                        (shift_ns + start_ns) % 1000, end_ns - start_ns);
  }
  write_file(file, text + ']');
  Timeline timeline = read_chrome_trace(file).timeline;
  attribute(timeline);
  return timeline;
}

auto table_of(const Timeline& timeline) {
  std::map<std::string, std::tuple<std::int64_t, double, double>> table;
  for (const ProfileRow& row : key_averages(timeline).rows)
    table[row.name] = {row.calls, row.self_us, row.total_us};
  return table;
}

}  // namespace

TEST_CASE("a table does not change when the times are shifted and the events reordered") {
  const TemporaryFolder folder;
  check_property([&] {
    std::vector<Span> spans = overlapping_spans();
    const auto table = table_of(read_back(spans, 0, folder.path() / "t.json"));
    std::ranges::shuffle(spans, std::mt19937(static_cast<unsigned>(pick(0, 1000))));
    const std::int64_t shift_ns = pick(0, 1'000'000) * std::int64_t{1'790'000'000'007};
    RC_ASSERT(table_of(read_back(spans, shift_ns, folder.path() / "t.json")) == table);
    // Around 2^43 microseconds, a double stops telling nanoseconds apart.
    const std::int64_t edge_ns = (std::int64_t{pick(900, 1100)} << 43) + pick(0, 999);
    RC_ASSERT(table_of(read_back(spans, edge_ns, folder.path() / "t.json")) == table);
  });
}

TEST_CASE("self times on a track never add up to more than its span, whatever overlaps") {
  const TemporaryFolder folder;
  check_property([&] {
    const std::vector<Span> spans = overlapping_spans();
    const int span_ns = std::ranges::max(spans, {}, &Span::end_ns).end_ns - spans.front().start_ns;
    const Timeline timeline = read_back(spans, 0, folder.path() / "t.json");
    const Profile profile = key_averages(timeline);
    RC_ASSERT(std::llround(profile.self_total_us() * 1e3) <= span_ns);
    RC_ASSERT(flame_graph(timeline).total_ns <= span_ns);
    for (const ProfileRow& row : profile.rows) RC_ASSERT(row.self_us >= 0);
  });
}

TEST_CASE("self times add up to the time that was covered, however rows are grouped") {
  check_property([] {
    const Calls calls;
    for (const Grouping& grouping : {Grouping{}, kEverythingApart}) {
      const Profile profile = key_averages(calls.timeline, {grouping});
      RC_ASSERT(std::llround(profile.self_total_us() * 1e3) == calls.covered_ns);
      for (const ProfileRow& row : profile.rows)
        RC_ASSERT(row.self_us >= 0 && row.self_us <= row.total_us);
    }
    RC_ASSERT(flame_graph(calls.timeline).total_ns == calls.covered_ns);
  });
}

TEST_CASE("a trace reads back as it was written, to the nanosecond") {
  const TemporaryFolder folder;
  check_property([&] {
    const Calls calls;
    const fs::path file = folder.path() / (toss() ? "trace.json" : "trace.json.gz");
    write_chrome_trace(calls.timeline, file);
    const ReadTrace read = read_chrome_trace(file);
    RC_ASSERT(read.warnings.empty());
    RC_ASSERT(spans_of(read.timeline) == spans_of(calls.timeline));
  });
}

}  // namespace userbench
