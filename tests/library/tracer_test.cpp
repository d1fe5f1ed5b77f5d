#include "userbench/tracer.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <thread>

#include "base/json.hpp"
#include "os/machine/procfs.hpp"
#include "tests/support/catch.hpp"
#include "userbench/time_summary.hpp"
#include "userbench/timeline_trace.hpp"

namespace userbench {
namespace {

using Names = std::vector<std::string>;

struct Collector : TraceWriter {
  void write(std::span<const TraceEvent> batch, std::int64_t /*dropped*/) override {
    events.insert(events.end(), batch.begin(), batch.end());
  }

  std::vector<TraceEvent> events;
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
  const auto throws = record_function("throws", [](int) -> int { throw std::runtime_error("no"); });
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

TEST_CASE("a flush that fails midway loses nothing, and leaves the file valid") {
  Traced traced;
  mark("first");
  traced.tracer.flush();
  const std::string tag(1000, 'x');
  mark(tag);
  rlimit unlimited{};
  getrlimit(RLIMIT_FSIZE, &unlimited);
  const rlimit tight{fs::file_size(traced.file) + 100, unlimited.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string error;
  try {
    traced.tracer.flush();
  } catch (const std::exception& thrown) {
    error = thrown.what();
  }
  setrlimit(RLIMIT_FSIZE, &unlimited);
  CHECK_THAT(error, ContainsSubstring("trace.json: File too large"));
  CHECK(traced.spans_in_file() == Names{"first"});
  traced.tracer.flush();
  CHECK(traced.spans_in_file() == Names{"first", tag});
}

TEST_CASE("a flush to a large file reads and writes only what is new") {
  const auto bytes_moved = [] {
    const std::string counters = read_file("/proc/self/io");
    return std::stoll(*find_entry(counters, "rchar")) + std::stoll(*find_entry(counters, "wchar"));
  };
  Traced traced;
  for (int i = 0; i < 20'000; ++i) mark("bulk");
  traced.tracer.flush();
  mark("one more");
  const std::int64_t before = bytes_moved();
  traced.tracer.flush();
  CHECK(bytes_moved() - before < 1000);
}

TEST_CASE("a file that was removed starts afresh, with the names of its threads") {
  Traced traced;
  name_thread("trainer");
  traced.tracer.flush();
  fs::remove(traced.file);
  traced.tracer.add_remote_event(
      {.name = "remote", .start_ns = 1000, .end_ns = 3000, .process = 7, .thread = 8});
  traced.tracer.finalize();
  CHECK(traced.events().at(1).at("args").at("name") == "trainer");
  CHECK_THAT(dump_line(traced.events().at(2)),
             ContainsSubstring(R"("pid":7,"tid":8,"ts":1.0,"dur":2.0)"));
}

TEST_CASE("a tracer that recorded nothing leaves an earlier trace alone") {
  const TemporaryFolder folder;
  folder.write("trace.json", "earlier");
  CHECK_THROWS_AS(ChromeTracer({.file = folder.path() / "trace.json"}).load_state("{}"),
                  std::invalid_argument);
  CHECK(read_file(folder.path() / "trace.json") == "earlier");
}

TEST_CASE("a scope that replaces another begins where that ends") {
  Traced traced;
  Scope phase = record("first");
  phase = record("second");
  phase.add_argument("size", Names{}.size());
  phase.end();
  Collector collector;
  traced.tracer.flush(collector);
  CHECK(collector.events.at(0).end_ns == collector.events.at(1).start_ns);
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
    _exit(traced.tracer.flush().note.empty() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  traced.tracer.flush();
  CHECK(traced.spans_in_file() == Names{"before", "around", "child"});
  CHECK(traced.events().back().at("pid") == child);
}

TEST_CASE("a restored tracer goes on with its file, however that was cut") {
  Traced traced(10);
  mark("before");
  const std::string state = traced.tracer.state();
  mark("after");
  traced.tracer.flush();
  const std::string text = read_file(traced.file);
  const std::size_t end_of_after = text.rfind("}}") + 2;
  for (std::size_t length = text.rfind("}},") + 2; length <= text.size(); ++length) {
    std::ofstream(traced.file) << text.substr(0, length);
    ChromeTracer restored;
    restored.load_state(state);
    for (int i = 0; i < 10; ++i) record("later", {.tracer = &restored}).end();
    REQUIRE(restored.flush().dropped == 1);
    Names expected = length < end_of_after ? Names{"before"} : Names{"before", "after"};
    expected.resize(expected.size() + 9, "later");
    REQUIRE(traced.spans_in_file() == expected);
  }
}

TEST_CASE("the state of a tracer without a file holds its events") {
  ChromeTracer original;
  record_instant("kept", {{"rate", 0.5}}, &original);
  Traced traced;
  traced.tracer.load_state(original.state());
  traced.tracer.flush();
  CHECK(traced.events().back().at("args").at("rate") == 0.5);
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
