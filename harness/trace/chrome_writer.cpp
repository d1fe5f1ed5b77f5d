#include "trace/chrome_writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/json.hpp"

namespace userbench {
namespace {

constexpr std::size_t kFlushBytes = 1 << 20;

std::string_view category_name(Category category) {
  return category == Category::kOperator ? "cpu_op" : "user_annotation";
}

std::string metadata_event(std::string_view kind, int process, int thread,
                           const std::string& name) {
  return dump_line({{"ph", "M"},
                    {"name", kind},
                    {"pid", process},
                    {"tid", thread},
                    {"ts", 0},
                    {"args", {{"name", name}}}});
}

std::string header(const Timeline& timeline) {
  // HolisticTraceAnalysis finds the rank by a text search that needs the space after its colon.
  std::string text = fmt::format(R"({{
"schemaVersion": 1,
"schema_version": 1,
"deviceProperties": [],
"distributedInfo": {{"rank": 0}},
"displayTimeUnit": "ms",
"dropped_events": {},
"traceEvents": [
)",
                                 timeline.dropped_events);
  text += metadata_event("process_name", timeline.process, 0, timeline.process_name);
  for (const auto& [thread, name] : timeline.thread_names) {
    text += ",\n" + metadata_event("thread_name", timeline.process, thread, name);
  }
  return text;
}

}  // namespace

void write_chrome_trace(const Timeline& timeline, const fs::path& path) {
  std::vector<std::string> quoted_names;
  quoted_names.reserve(timeline.names.size());
  for (NameId id = 0; id < timeline.names.size(); ++id) {
    quoted_names.push_back(dump_line(timeline.names[id]));
  }

  AtomicFile file(path);
  file.write(header(timeline));
  fmt::memory_buffer buffer;
  const auto flush = [&] {
    file.write({buffer.data(), buffer.size()});
    buffer.clear();
  };
  for (const Event& event : timeline.events) {
    // Microseconds are printed from integers, so rounding cannot push a child out of its parent.
    const std::int64_t duration_ns = event.end_ns - event.start_ns;
    fmt::format_to(fmt::appender(buffer),
                   FMT_COMPILE(",\n"
                               R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},)"
                               R"("ts":{}.{:03},"dur":{}.{:03},"args":{{)"),
                   category_name(event.category), quoted_names[event.name], timeline.process,
                   event.thread, event.start_ns / 1000, event.start_ns % 1000, duration_ns / 1000,
                   duration_ns % 1000);
    if (event.shapes) {
      fmt::format_to(fmt::appender(buffer), R"("Input Dims":{})", timeline.shapes[*event.shapes]);
    }
    buffer.append(std::string_view("}}"));
    if (buffer.size() >= kFlushBytes) flush();
  }
  flush();
  file.write("\n]}\n");
  file.commit();
}

}  // namespace userbench
