#include "userbench/tracer.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <thread>

#include "base/json.hpp"
#include "tests/unit/support.hpp"
#include "userbench/time_summary.hpp"
#include "userbench/timeline_trace.hpp"

namespace userbench {
namespace {

using Names = std::vector<std::string>;

struct Collector : TraceWriter {
  void write(std::span<const TraceEvent> batch, std::int64_t /*dropped*/) override {
    if (is_broken && !batch.empty()) throw std::runtime_error("broken");
    events.insert(events.end(), batch.begin(), batch.end());
  }

  std::vector<TraceEvent> events;
  bool is_broken = false;
};

/// The default tracer for the length of a test.
struct Traced {
  explicit Traced(std::int64_t max_events = 0) : tracer({.file = file, .max_events = max_events}) {
    set_default_tracer(&tracer);
  }

  Names flushed_names() {
    Collector collector;
    tracer.flush(collector);
    Names names;
    for (const TraceEvent& event : collector.events) names.push_back(event.name);
    return names;
  }

  [[nodiscard]] Json events() const { return Json::parse(read_file(file)).at("traceEvents"); }

  [[nodiscard]] Names spans_in_file() const {
    Names names;
    for (const Json& event : events()) {
      if (event.at("ph") == "X") names.push_back(event.at("name"));
    }
    return names;
  }

  TemporaryFolder folder;
  fs::path file = folder.path() / "trace.json";
  ChromeTracer tracer;
};

void mark(std::string_view tag) { const Scope scope = record(tag); }

}  // namespace

TEST_CASE("scopes close on exceptions, and are tagged by their place unless told") {
  Traced traced;
  auto throws = record_function("throws", [](int) -> int { throw std::runtime_error("no"); });
  CHECK_THROWS(throws(1));
  const int line = (record().end(), __LINE__);
  const Names names = traced.flushed_names();
  CHECK(names.at(0) == "throws");
  CHECK(names.at(1).starts_with("tracer_test.cpp:" + std::to_string(line) + ':'));
}

TEST_CASE("a range has a scope around the work on each item, and one metric") {
  Traced traced;
  TimeSummary summary;
  for (const int item : record_range("item", std::vector{5, 6, 7}, {.summary = &summary})) {
    mark(std::to_string(item));
    if (item == 6) break;
  }
  CHECK(traced.flushed_names() == Names{"5", "item-0", "6", "item-1"});
  CHECK(summary.statistics().at("item").count == 2);
}

TEST_CASE("a flush of nothing names the switch that is off") {
  Traced traced;
  const auto note_without = [&](const auto& set_switch) {
    set_switch(false);
    mark("unseen");
    const Flushed flushed = traced.tracer.flush();
    set_switch(true);
    CHECK(flushed.events == 0);
    return flushed.note;
  };
  CHECK_THAT(note_without(enable_global_trace), ContainsSubstring("enable_global_trace"));
  CHECK_THAT(note_without(enable_thread_trace), ContainsSubstring("enable_thread_trace"));
  CHECK_THAT(note_without([&](bool on) { traced.tracer.enable(on); }),
             ContainsSubstring("enable(true)"));
  CHECK(traced.tracer.flush().note.empty());
}

TEST_CASE("events past the limit are counted, until a clear") {
  Traced traced(2);
  name_thread("not counted");
  for (const char* tag : {"a", "b", "c"}) mark(tag);
  CHECK(traced.tracer.flush().events == 2);
  mark("d");
  CHECK(traced.tracer.flush().dropped == 2);
  CHECK(Json::parse(read_file(traced.file)).at("dropped_events") == 2);
  traced.tracer.clear();
  mark("e");
  CHECK(traced.flushed_names() == Names{"e"});
}

TEST_CASE("any name survives, and nothing that JSON cannot hold reaches the file") {
  Traced traced;
  const std::string awkward =
      "\"quoted\" back\\slash\nnew}},\nline \u65e5\u672c" + std::string(100'000, 'x');
  for (const std::string& tag : {awkward, std::string("bad \xff byte")}) {
    mark(tag);
    traced.tracer.flush();
  }
  record_counter("loss", NAN);
  record_instant("note",
                 {{"infinite", double{INFINITY}}, {"count", 3}, {"a\"b", "text"}, {"flag", true}});
  traced.tracer.flush();
  CHECK(traced.spans_in_file() == Names{awkward, "bad \uFFFD byte"});
  CHECK(traced.events().size() == 4);
  CHECK(dump_line(traced.events().back().at("args")) ==
        R"({"infinite":null,"count":3,"a\"b":"text","flag":true})");
}

TEST_CASE("a writer that fails loses nothing") {
  Traced traced;
  mark("kept");
  Collector collector;
  collector.is_broken = true;
  CHECK_THROWS(traced.tracer.flush(collector));
  CHECK_THROWS_WITH(traced.tracer.flush("/dev/full"), ContainsSubstring("/dev/full"));
  CHECK(traced.flushed_names() == Names{"kept"});
}

TEST_CASE("more threads can come and go between flushes than there are chunks") {
  Traced traced;
  for (int thread = 0; thread < 2500; ++thread) std::jthread([] { mark("short"); }).join();
  CHECK(traced.tracer.flush().events == 2500);
}

TEST_CASE("a fork repeats neither the events before it nor the scope around it") {
  Traced traced;
  mark("before");
  Scope around = record("around");
  const pid_t child = fork();
  around.end();
  if (child == 0) {
    mark("child");
    traced.tracer.flush();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  traced.tracer.flush();
  CHECK(traced.spans_in_file() == Names{"before", "around", "child"});
  CHECK(traced.events().back().at("pid") == child);
}

TEST_CASE("a restored tracer goes on with its file, whatever happened after the checkpoint") {
  Traced traced(10);
  mark("flushed");
  traced.tracer.flush();
  mark("pending");
  const std::string state = traced.tracer.state();
  traced.tracer.flush();
  const std::string text = read_file(traced.file);
  const std::size_t cut = GENERATE(0UL, 25UL, 60UL);  // whole; without its end; within "pending"
  write_file(traced.file, text.substr(0, text.size() - cut));

  ChromeTracer restored;
  restored.load_state(state);
  for (int i = 0; i < 9; ++i) record("later", {.tracer = &restored}).end();
  CHECK(restored.flush().dropped == 1);
  Names expected{"flushed", "pending"};
  expected.resize(10, "later");
  CHECK(traced.spans_in_file() == expected);
  CHECK_THROWS_AS(restored.load_state("{}"), std::invalid_argument);
}

TEST_CASE("a summary has each tag's statistics, from any thread and with tracing off") {
  Traced traced;
  traced.tracer.enable(false);
  TimeSummary summary;
  for (const double seconds : {2, 4, 4, 4, 5, 5, 7, 9}) summary.add("given", seconds);
  set_default_summary(&summary);
  std::jthread([] { mark("deep"); }).join();
  Scope deferred = summary.record("deferred");
  CHECK_FALSE(summary.statistics().contains("deferred"));
  std::jthread([](Scope scope) { scope.end(); }, std::move(deferred)).join();

  CHECK_THAT(summary.table(), ContainsSubstring("given"));
  const auto all = summary.take();
  const auto& [count, mean, deviation, minimum, maximum] = all.at("given");
  CHECK(std::vector<double>{static_cast<double>(count), mean, deviation, minimum, maximum} ==
        std::vector<double>{8, 5, 2, 2, 9});
  CHECK(all.at("deep").count == 1);
  CHECK(all.at("deferred").count == 1);
  CHECK(summary.statistics().empty());
}

TEST_CASE("a timeline trace switches at its steps, and flushes every few") {
  const Traced traced;
  TimelineTrace timeline({.enable_at = 2, .disable_at = 5, .flush_every = 2});
  std::vector<std::size_t> in_file;
  for (int step = 0; step < 7; ++step) {
    mark(std::to_string(step));
    timeline.step();
    in_file.push_back(fs::exists(traced.file) ? traced.spans_in_file().size() : 0);
  }
  CHECK(in_file == std::vector<std::size_t>{0, 0, 0, 2, 3, 3, 3});
  CHECK(traced.spans_in_file() == Names{"2", "3", "4"});
}

TEST_CASE("a tracer of another format gets the same scopes") {
  struct Listing : Tracer {
    void add_event(const TraceEvent& event) override { names.push_back(event.name); }
    void clear() override { names.clear(); }
    Flushed flush(TraceWriter& /*writer*/) override { return {}; }
    Flushed flush() override { return {}; }
    Names names;
  } listing;
  record("one", {.tracer = &listing}).end();
  listing.finalize();
  record("too late", {.tracer = &listing}).end();
  CHECK(listing.names == Names{"one"});
}

}  // namespace userbench
