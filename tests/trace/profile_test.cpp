#include <algorithm>
#include <random>

#include "base/json.hpp"
#include "base/sequences.hpp"
#include "tests/support/catch.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/events/attribution.hpp"
#include "trace/profile/key_averages.hpp"
#include "trace/profile/module_tree.hpp"
#include "trace/profile/table.hpp"

namespace userbench {
namespace {

struct Span {
  std::string name;
  std::int64_t start_us;
  std::int64_t end_us;
  int thread = 1;
  std::int64_t sequence = -1;
  std::optional<std::string> module;
};

Timeline timeline_of(const std::vector<Span>& spans, const std::vector<std::string>& modules = {}) {
  Timeline timeline;
  for (const std::string& path : modules) timeline.modules.add(path, "Module");
  for (const Span& span : spans) {
    timeline.events.push_back(
        {.start_ns = span.start_us * 1000,
         .end_ns = span.end_us * 1000,
         .sequence = span.sequence,
         .name = timeline.names.intern(span.name),
         .thread = timeline.local_thread(span.thread),
         .module = span.module ? timeline.modules.add(*span.module, "Net") : kNoId});
  }
  attribute(timeline);
  return timeline;
}

/// Calls, self time and total time.
std::vector<double> figures(const Profile& profile, const std::string& name) {
  const auto row = std::ranges::find(profile.rows, name, &ProfileRow::name);
  REQUIRE(row != profile.rows.end());
  return {static_cast<double>(row->calls), row->self_us, row->total_us};
}

using Figures = std::vector<double>;

}  // namespace

TEST_CASE("self time excludes direct children on the same thread, in any order") {
  const Profile profile = key_averages(timeline_of({{"leaf", 2, 3},
                                                    {"other thread", 1, 9, 2},
                                                    {"inner", 1, 5},
                                                    {"outer", 0, 10},
                                                    {"leaf", 6, 8}}));
  CHECK(figures(profile, "outer") == Figures{1, 4, 10});
  CHECK(figures(profile, "inner") == Figures{1, 3, 4});
  CHECK(figures(profile, "leaf") == Figures{2, 3, 3});
  CHECK(profile.self_total_us() == 18);
}

TEST_CASE("an only child of the same name is not a call, but one with siblings is") {
  CHECK(figures(key_averages(
                    timeline_of({{"add", 0, 10}, {"add", 1, 9}, {"add", 2, 8}, {"copy", 3, 4}})),
                "add") == Figures{1, 9, 10});
  CHECK(figures(key_averages(timeline_of({{"add", 0, 10}, {"add", 1, 4}, {"copy", 5, 6}})),
                "add") == Figures{2, 9, 13});
}

TEST_CASE("a backward node is the module's whose operator made it, on that thread") {
  const std::string node = "autograd::engine::evaluate_function: ";
  const Timeline timeline = timeline_of({{"peeks at 7", 0, 1, 1, 7, "a"},
                                         {"makes 7", 1, 2, 1, 7, "b"},
                                         {"another thread's 7", 3, 4, 2, 7, "c"},
                                         {node + "Mul", 10, 20},
                                         {"Mul", 11, 19, 1, 7},
                                         {"mul", 12, 18},
                                         {node + "AccumulateGrad", 20, 22},
                                         {node + "Unknown", 22, 23, 1, 99}});
  std::map<std::string, std::string> backward;
  for (const ProfileRow& row : key_averages(timeline, {{.modules = true}}).rows) {
    if (row.phase == Phase::kBackward) backward[row.name] = row.module.value_or("none");
  }
  CHECK(backward == std::map<std::string, std::string>{{node + "Mul", "b"},
                                                       {"Mul", "b"},
                                                       {"mul", "b"},
                                                       {node + "AccumulateGrad", "b"},
                                                       {node + "Unknown", "none"}});
  REQUIRE(timeline.arrows.size() == 1);
  CHECK(timeline.arrows.front().from_ns == 1000);
}

TEST_CASE("a condensed profile keeps every total, and the modules of all but the cheapest") {
  const auto row = [](const char* name, double us, const char* module) {
    return ProfileRow{
        .name = name, .calls = 1, .self_us = us, .phase = Phase::kForward, .module = module};
  };
  Profile profile{
      .rows = {row("mm", 500, "a"), row("mm", 495, "b"), row("view", 3, "a"), row("view", 2, "b")}};
  condense(profile, Grouping::named("module"));
  CHECK(profile.rows.size() == 4);
  condense(profile, {});
  REQUIRE(profile.rows.size() == 3);
  CHECK(figures(profile, "view") == Figures{2, 5, 0});
  CHECK(profile.rows.at(1).module == "b");
}

TEST_CASE("steps share one row") {
  const Profile profile =
      key_averages(timeline_of({{"ProfilerStep#10", 5, 7}, {"ProfilerStep#9", 0, 4}}));
  CHECK(profile.steps == std::vector{9, 10});
  CHECK(figures(profile, "ProfilerStep*") == Figures{2, 6, 6});
}

TEST_CASE("self time is never negative, even when events overlap without nesting") {
  std::mt19937 random(1);
  std::uniform_int_distribution<std::int64_t> time(0, 30);
  for (int round = 0; round < 200; ++round) {
    std::vector<Span> spans;
    for (int i = 0; i < 12; ++i) {
      const std::int64_t start = time(random);
      spans.push_back({std::to_string(i), start, start + time(random)});
    }
    const Profile profile = key_averages(timeline_of(spans));
    REQUIRE(std::ranges::all_of(profile.rows, [](const ProfileRow& row) {
      return row.self_us >= 0 && row.self_us <= row.total_us;
    }));
  }
}

TEST_CASE("the table sorts, cuts, and counts hidden rows in its percentages") {
  Profile profile{.rows = {{"slow", 1, 3000, 3000}, {"often", 4, 1000, 2000}},
                  .events = 5,
                  .dropped_events = 2,
                  .event_cost_ns = 40};
  const std::string table = render_profile(profile, {.sort_by = "count", .rows = 1});
  CHECK_THAT(table, ContainsSubstring("often        25.00%       1.000ms        50.00%       "
                                      "2.000ms     500.000us             4"));
  CHECK_THAT(table, !ContainsSubstring("slow") && ContainsSubstring("Showing 1 of 2 rows"));
  CHECK_THAT(table, ContainsSubstring("missing from this table: 2"));
  CHECK_THAT(table, ContainsSubstring("5 events x 40.0 ns = 0.200us"));
  profile.event_cost_ns.reset();
  CHECK_THAT(render_profile(profile, {}), !ContainsSubstring("overhead"));
}

TEST_CASE("a trace is valid JSON whatever the names") {
  const TemporaryFolder folder;
  const std::string awkward = "a\"b\\c\n\x01é";
  write_chrome_trace(timeline_of({{awkward, 1, 3}, {"not UTF-8 \xff", 4, 5}}),
                     folder.path() / "t.json");
  const Json events = Json::parse(read_file(folder.path() / "t.json")).at("traceEvents");
  CHECK(events.at(2).at("name").get<std::string>() == awkward);
  CHECK(events.at(2).at("dur").get<double>() == 2);
  CHECK(events.at(3).at("name").get<std::string>() == "not UTF-8 \uFFFD");
}

TEST_CASE("a marked kernel counts under its first module, and is listed under the others") {
  const Timeline timeline = timeline_of({{"graph", 0, 100},
                                         {"userbench.kernel#1,2,0,99", 1, 2},
                                         {"empty", 3, 4},
                                         {"fused", 10, 40},
                                         {"userbench.kernel#2", 41, 42},
                                         {"alone", 50, 60},
                                         {"later", 110, 120}},
                                        {"", "conv", "relu"});
  const Profile profile = Json(summarize_steps(timeline, {})).get<Profile>();
  const auto times = mapped(module_times(profile), [](const ModuleTime& time) {
    return std::tuple(time.path, time.us, time.fused_us);
  });
  CHECK(times == decltype(times){{"", 41, 0}, {"conv", 31, 0}, {"relu", 10, 30}});
  CHECK(profile.fused == FusedKernels{{{"fused", "conv", {"relu"}}, 30}});
  CHECK(profile.rows.size() == 5);
}

}  // namespace userbench
