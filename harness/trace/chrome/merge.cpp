#include "trace/chrome/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <set>

#include "base/saturating.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "trace/chrome/event_keys.hpp"
#include "trace/chrome/event_stream.hpp"
#include "trace/chrome/events.hpp"
#include "trace/chrome/trace_file.hpp"

namespace userbench {
namespace {

namespace dom = simdjson::dom;

/// What must be known of every file before any can be copied.
struct Source {
  fs::path file;
  /// Its place among the files, which keeps the ids of its stack frames apart from theirs.
  std::size_t index = 0;
  /// The members of "stackFrames", as JSON text.
  std::vector<std::string> stack_frames;
  std::optional<std::int64_t> base_ns;
  std::optional<std::int64_t> rank;
  std::int64_t dropped_events = 0;
  std::int64_t first_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_ns = std::numeric_limits<std::int64_t>::min();
  /// Maps each pid, as JSON text, to the name of its process.
  std::map<std::string, std::string> processes;
  std::int64_t shift_ns = 0;

  [[nodiscard]] bool has_times() const { return first_ns <= last_ns; }
};

std::string pid_of(dom::object event) {
  const auto pid = value_of<dom::element>(event["pid"]);
  return pid ? simdjson::minify(*pid) : "0";
}

bool is_metadata(dom::object event) { return value_of<std::string_view>(event["ph"]) == "M"; }

bool names_process(dom::object event) {
  return is_metadata(event) && value_of<std::string_view>(event["name"]) == "process_name";
}

std::string frame_id(std::size_t source, std::string_view id) {
  return chrome::quoted(fmt::format("{}:{}", source, id));
}

std::string frame_id(std::size_t source, dom::element id) {
  return id.is_string() ? frame_id(source, std::string_view(id))
                        : frame_id(source, simdjson::minify(id));
}

std::vector<std::string> renamed_frames(std::size_t source, dom::object frames) {
  std::vector<std::string> all;
  for (const auto [id, frame] : frames) {
    if (!frame.is_object()) continue;
    std::vector<std::string> members;
    for (const auto [key, value] : dom::object(frame)) {
      members.push_back(chrome::quoted(key) + ':' +
                        (key == "parent" ? frame_id(source, value) : simdjson::minify(value)));
    }
    all.push_back(fmt::format("{}:{{{}}}", frame_id(source, id), join(members, ",")));
  }
  return all;
}

/// A merge reads each trace twice, which a pipe does not allow.
fs::path saved_copy(const fs::path& pipe, const fs::path& copy) {
  std::ofstream saved(copy, std::ios::binary);
  if (!(saved << std::ifstream(pipe, std::ios::binary).rdbuf() << std::flush))
    throw InputError("{}: it is empty, or TMPDIR has no room for a copy", pipe.string());
  return copy;
}

Source survey(const fs::path& file, std::size_t index, std::vector<std::string>& warnings) {
  Source source{.file = file, .index = index};
  const auto on_event = [&](dom::object event) {
    EventKeys keys;
    for (const auto [key, value] : event) keys.take(key);
    std::string& name = source.processes[pid_of(event)];
    if (names_process(event)) name = value_of<std::string_view>(event["args"]["name"]).value_or("");
    const auto start = value_of<dom::element>(event["ts"]);
    const auto duration = value_of<dom::element>(event["dur"]);
    if (const auto ns = start ? as_nanoseconds(*start) : std::nullopt; ns && !is_metadata(event)) {
      source.first_ns = std::min(source.first_ns, *ns);
      source.last_ns =
          std::max(source.last_ns, *ns + (duration ? as_nanoseconds(*duration).value_or(0) : 0));
    }
    return true;
  };
  const auto on_member = [&](std::string_view key, dom::element value) {
    if (key == "baseTimeNanoseconds") source.base_ns = as_integer(value);
    if (key == "stackFrames" && value.is_object())
      source.stack_frames = renamed_frames(index, dom::object(value));
    if (key == "distributedInfo") source.rank = value_of<std::int64_t>(value["rank"]);
    if (key == "dropped_events") source.dropped_events = as_integer(value).value_or(0);
  };
  warnings += stream_trace(file, {on_event, on_member});
  return source;
}

/// Returns the Unix time of the merged trace's zero, if any file gives one.
std::optional<std::int64_t> align(std::vector<Source>& sources, bool from_zero) {
  constexpr std::int64_t kYear2001Ns = 1'000'000'000'000'000'000;
  std::optional<std::int64_t> base_ns;
  for (const Source& source : sources)
    if (source.base_ns) base_ns = std::min(*source.base_ns, base_ns.value_or(*source.base_ns));
  for (Source& source : sources) {
    if (!source.has_times()) continue;
    // Older Kineto writes Unix times, and no base.
    if (!source.base_ns && source.first_ns > kYear2001Ns) source.base_ns = 0;
    if (base_ns && source.base_ns)
      source.shift_ns = saturating_difference(*source.base_ns, *base_ns);
    if (from_zero) source.shift_ns = -source.first_ns;
  }
  return from_zero ? std::nullopt : base_ns;
}

bool overlap(const std::vector<Source>& sources) {
  std::int64_t latest_start = std::numeric_limits<std::int64_t>::min();
  std::int64_t earliest_end = std::numeric_limits<std::int64_t>::max();
  for (const Source& source : sources) {
    if (!source.has_times()) continue;
    latest_start = std::max(latest_start, saturating_sum(source.first_ns, source.shift_ns));
    earliest_end = std::min(earliest_end, saturating_sum(source.last_ns, source.shift_ns));
  }
  return latest_start <= earliest_end;
}

class Merger {
 public:
  Merger(const fs::path& output, std::optional<std::int64_t> base_ns,
         const std::vector<std::string>& stack_frames)
      : file_(output) {
    file_.text() = R"({"schemaVersion": 1, "schema_version": 1, "displayTimeUnit": "ms",)";
    if (base_ns) file_.text() += fmt::format(R"( "baseTimeNanoseconds": {},)", *base_ns);
    if (!stack_frames.empty())
      file_.text() += fmt::format("\n\"stackFrames\": {{{}}},", join(stack_frames, ",\n"));
    file_.text() += "\n\"traceEvents\": [";
  }

  void copy(const Source& source, const std::string& label) {
    pids_.clear();
    ids_.clear();
    for (const auto& [pid, name] : source.processes) {
      std::string own = pid;
      while (!taken_pids_.insert(own).second) own = std::to_string(++spare_pid_);
      pids_[pid] = own;
      std::string text;
      chrome::append_process_name(text, chrome::place(own, "0"),
                                  fmt::format("{}: {}", label, name.empty() ? pid : name));
      append(text);
    }
    const auto on_event = [&](dom::object event) {
      if (!names_process(event)) append(rewritten(event, source));
      return true;
    };
    stream_trace(source.file, {on_event, [](std::string_view, dom::element) {}});
    add_to(dropped_events_, source.dropped_events);
  }

  void commit() {
    file_.text() += chrome::closing(dropped_events_);
    file_.commit();
  }

 private:
  void append(std::string_view event_after_comma) {
    file_.text() += event_after_comma.substr(std::exchange(is_empty_, false) ? 1 : 0);
    file_.spill();
  }

  std::string renumbered(const std::string& id) {
    return std::to_string(ids_.try_emplace(id, ++last_id_).first->second);
  }

  std::string rewritten(dom::object event, const Source& source) {
    std::string text = ",\n{\"pid\":" + pids_[pid_of(event)];
    for (const auto [key, value] : event) {
      if (key == "pid") continue;
      std::string json =
          key == "sf" || key == "esf" ? frame_id(source.index, value) : simdjson::minify(value);
      // Arrows and asynchronous events are joined by id, across processes.
      if (key == "id" || key == "bind_id") json = renumbered(json);
      if (key == "id2" && value["global"].error() == simdjson::SUCCESS)
        json = fmt::format(R"({{"global":"{}"}})", renumbered(json));
      if (const auto ns = key == "ts" ? as_nanoseconds(value) : std::nullopt)
        json = chrome::microseconds(is_metadata(event) ? 0 : saturating_sum(*ns, source.shift_ns));
      text += fmt::format(",{}:{}", chrome::quoted(key), json);
    }
    return text + '}';
  }

  TraceFile file_;
  bool is_empty_ = true;
  std::int64_t dropped_events_ = 0;
  std::set<std::string> taken_pids_;
  /// Replacement pids start above any that Linux gives out.
  std::int64_t spare_pid_ = 10'000'000;
  std::int64_t last_id_ = 0;
  /// These map the current file's pids and event ids to the output's.
  std::map<std::string, std::string> pids_;
  std::map<std::string, std::int64_t> ids_;
};

}  // namespace

std::vector<std::string> merge_traces(const std::vector<fs::path>& files, const fs::path& output,
                                      bool from_zero) {
  std::vector<std::string> warnings;
  std::optional<ScratchFolder> copies;
  std::vector<Source> sources;
  std::vector<std::string> stack_frames;
  for (fs::path file : files) {
    if (is_stream(file)) {
      if (!copies) copies.emplace();
      file = saved_copy(file, copies->path() / fmt::format("pipe-{}", sources.size() + 1));
    }
    stack_frames += sources.emplace_back(survey(file, sources.size(), warnings)).stack_frames;
  }
  Merger merger(output, align(sources, from_zero), stack_frames);
  for (const Source& source : sources) {
    const bool has_own_rank =
        source.rank && std::ranges::count(sources, source.rank, &Source::rank) == 1;
    merger.copy(source,
                has_own_rank ? fmt::format("rank {}", *source.rank) : files[source.index].string());
  }
  merger.commit();
  if (!overlap(sources))
    warnings.emplace_back(
        "the traces do not all overlap in time; --from-zero starts them together");
  return warnings;
}

}  // namespace userbench
