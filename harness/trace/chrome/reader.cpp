#include "trace/chrome/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/chrome/event_keys.hpp"
#include "trace/chrome/event_stream.hpp"
#include "trace/events/nesting.hpp"

namespace userbench {
namespace {

namespace dom = simdjson::dom;

template <class Element>
std::string_view text_of(const Element& element) {
  return value_of<std::string_view>(element).value_or("");
}

/// A pid or tid, which is a number or a word.
using Id = std::pair<std::int64_t, std::string_view>;

Id id_of(dom::element element) {
  if (const auto number = value_of<std::int64_t>(element)) return {*number, {}};
  if (const auto large = value_of<std::uint64_t>(element))
    return {static_cast<std::int64_t>(*large), {}};
  const std::string_view word = text_of(element);
  if (const auto quoted = parse_integer(word)) return {*quoted, {}};
  return {std::llrint(value_of<double>(element).value_or(0)), word};
}
std::string spelt(const Id& id) {
  return id.second.empty() ? std::to_string(id.first) : std::string(id.second);
}

struct RawEvent {
  std::string_view kind;
  std::string_view name;
  std::string_view category;
  Id process;
  Id thread;
  std::optional<std::int64_t> time_ns;
  std::optional<std::int64_t> duration_ns;
  std::optional<dom::object> arguments;

  explicit RawEvent(dom::object event) {
    EventKeys keys;
    for (const auto [text, value] : event) {
      if (const std::optional<TraceKey> key = keys.take(text)) set(*key, value);
      // A GPU's trace has two ends of an arrow for each kernel, which no table needs.
      if (kind == "s" || kind == "f") return;
    }
  }

  void set(TraceKey key, dom::element value) {
    switch (key) {
      case TraceKey::kKind:
        kind = text_of(value);
        break;
      case TraceKey::kCategory:
        category = text_of(value);
        break;
      case TraceKey::kName:
        name = text_of(value);
        break;
      case TraceKey::kPid:
        process = id_of(value);
        break;
      case TraceKey::kTid:
        thread = id_of(value);
        break;
      case TraceKey::kTime:
        time_ns = as_nanoseconds(value);
        break;
      case TraceKey::kDuration:
        duration_ns = as_nanoseconds(value);
        break;
      case TraceKey::kArgs:
        arguments = value_of<dom::object>(value);
        break;
    }
  }

  /// The value of an integer argument, or 0 if the event lacks it.
  [[nodiscard]] std::int64_t number(std::string_view key) const {
    const auto value = arguments ? value_of<dom::element>((*arguments)[key]) : std::nullopt;
    return value ? as_integer(*value).value_or(0) : 0;
  }
  [[nodiscard]] std::string_view text(std::string_view key) const {
    return arguments ? text_of((*arguments)[key]) : "";
  }
};

/// Kineto draws each label and each wait again on a GPU's track, where they are no work.
bool is_echo_on_device(std::string_view category) {
  return category == "gpu_user_annotation" || category == "cuda_sync";
}

/// TensorFlow and XLA give each accelerator a process, with a name such as "/device:GPU:0".
bool names_device(std::string_view process) {
  return process.find("/device:GPU") != std::string_view::npos ||
         process.find("/device:TPU") != std::string_view::npos;
}

/// clang's -ftime-trace adds a track for each kind of event, which repeats the sum of their times.
bool is_sum_of_others(const RawEvent& raw) {
  return raw.name.starts_with("Total ") && raw.arguments &&
         (*raw.arguments)["avg ms"].error() == simdjson::SUCCESS;
}

/// Python names a built-in method with its object's address, which differs between processes.
std::string without_address(std::string_view name) {
  const std::size_t address = name.rfind(" at 0x");
  return address == std::string_view::npos ? std::string(name)
                                           : fmt::format("{}>", name.substr(0, address));
}

/// torch.profiler leaves these events out of its tables.
bool is_bookkeeping(const RawEvent& raw) {
  return raw.category == "Trace" || is_echo_on_device(raw.category) ||
         raw.name.starts_with("profiler::_record_function_") || raw.name == "aten::is_leaf" ||
         raw.name == "aten::output_nr" || raw.name == "aten::_version";
}

Category category_of(std::string_view category) {
  if (category == "cpu_op" || category == "Operator") return Category::kOperator;
  if (category == "module") return Category::kModule;
  constexpr std::array<std::string_view, 3> kCalls{"cuda_runtime", "cuda_driver", "Runtime"};
  constexpr std::array<std::string_view, 5> kWork{"kernel", "Kernel", "Memcpy", "Memset",
                                                  "mtia_ccp_events"};
  if (has_item(kCalls, category)) return Category::kDeviceCall;
  if (has_item(kWork, category) || category.starts_with("gpu_")) return Category::kDeviceWork;
  return category == "python_function" ? Category::kPythonFrame : Category::kAnnotation;
}

/// A list of tensors has no sizes, as in torch.profiler's tables.
Inputs inputs_of(dom::array shapes, dom::object arguments) {
  Inputs inputs;
  for (const dom::element shape : shapes) {
    Argument& argument = inputs.emplace_back();
    if (!shape.is_array()) continue;
    for (const dom::element size : dom::array(shape)) {
      if (const std::optional<std::int64_t> number = as_integer(size))
        argument.sizes.push_back(*number);
    }
  }
  for (const auto& [key, member] :
       {std::pair{"Input type", &Argument::type}, {"Concrete Inputs", &Argument::value}}) {
    dom::array texts;
    if (arguments[key].get(texts) != simdjson::SUCCESS || texts.size() != inputs.size()) continue;
    for (auto argument = inputs.begin(); const dom::element text : texts)
      (*argument++).*member = text_of(text);
  }
  return inputs;
}

class ChromeReader {
 public:
  explicit ChromeReader(const ReadOptions& options) : options_(options) {}

  ReadTrace read(const fs::path& file) {
    // Reserved memory costs nothing until it is touched, whereas growing would hold two copies.
    constexpr std::uintmax_t kSmallestEventBytes = 64;
    std::error_code is_stream;
    if (const std::uintmax_t bytes = fs::file_size(file, is_stream); !is_stream)
      timeline_.events.reserve(std::min<std::uintmax_t>(bytes / kSmallestEventBytes, 1 << 24));
    std::vector<std::string> warnings =
        stream_trace(file, {.event = [&](dom::object event) { return add(RawEvent(event)); },
                            .member =
                                [&](std::string_view key, dom::element value) {
                                  is_ours_ = is_ours_ || key == "schema_version";
                                  if (key == "dropped_events")
                                    timeline_.dropped_events = as_integer(value).value_or(0);
                                }});
    if (const std::size_t unmatched = match_halves(); unmatched > 0) {
      warnings.push_back(fmt::format("{}: left out {} without both a beginning and an end",
                                     file.string(), format_count(unmatched, "event")));
    }
    drop_bystanders();
    trim_overshoots();
    for (Thread& thread : timeline_.threads) {
      thread.name = thread_names_[{thread.process, thread.id}];
      thread.is_device = thread.is_device || device_processes_.contains(thread.process);
    }
    return {std::move(timeline_), std::move(warnings), is_ours_};
  }

 private:
  /// A begin ("B") or end ("E") record. Only a begin has an event, whose end is not yet known.
  struct Half {
    NameId thread;
    std::int64_t time_ns;
    NameId name;
    std::optional<std::size_t> event;
  };

  bool add(const RawEvent& raw) {
    if (raw.kind == "X") {
      if (!raw.time_ns || raw.duration_ns.value_or(-1) < 0) return false;
      if (!is_bookkeeping(raw) && !is_sum_of_others(raw))
        add_span(raw, *raw.time_ns + *raw.duration_ns);
    } else if (raw.kind == "B" || raw.kind == "E") {
      if (!raw.time_ns) return false;
      halves_.push_back({thread_of(raw, false), *raw.time_ns, name_of(raw)});
      if (raw.kind == "E") return true;
      halves_.back().event = timeline_.events.size();
      add_span(raw, kNeverEnded);
    } else if (raw.name == "[memory]" && raw.time_ns && raw.number("Device Type") == 0) {
      timeline_.allocations.push_back({*raw.time_ns, raw.number("Bytes"),
                                       raw.number("Total Allocated"), thread_of(raw, false)});
    } else if (raw.kind == "M" && raw.name == "thread_name") {
      thread_names_[{spelt(raw.process), spelt(raw.thread)}] = trim(raw.text("name"));
    } else if (raw.kind == "M" && raw.name == "process_name" && names_device(raw.text("name"))) {
      device_processes_.insert(spelt(raw.process));
    }
    return !raw.kind.empty() && raw.kind != "x";
  }

  NameId name_of(const RawEvent& raw) {
    return raw.name.ends_with('>') ? timeline_.names.intern(without_address(raw.name))
                                   : timeline_.names.intern(raw.name);
  }

  void add_span(const RawEvent& raw, std::int64_t end_ns) {
    Event event{.start_ns = *raw.time_ns,
                .end_ns = end_ns,
                .name = name_of(raw),
                .category = category_of(raw.category)};
    event.thread = thread_of(raw, event.category == Category::kDeviceWork);
    if (event.category == Category::kModule && raw.text("class").empty())
      event.category = Category::kAnnotation;
    if (event.category == Category::kModule)
      event.module = timeline_.modules.add(raw.text("path"), raw.text("class"));
    if (raw.arguments) read_arguments(*raw.arguments, event);
    timeline_.events.push_back(event);
  }

  void read_arguments(dom::object arguments, Event& event) {
    for (const auto [key, value] : arguments) {
      if (key == "Sequence number") {
        event.sequence = as_integer(value).value_or(-1);
      } else if (key == "correlation") {
        event.correlation = static_cast<std::uint32_t>(as_integer(value).value_or(0));
      } else if (options_.inputs && (key == "Input Dims" || key == "Input dims") &&
                 value.is_array()) {
        event.inputs = timeline_.inputs.intern(inputs_of(dom::array(value), arguments));
      } else if (options_.stacks && key == "Call stack" && !text_of(value).empty()) {
        event.stack = timeline_.stacks.intern(join(split(text_of(value), ';'), "\n"));
      }
    }
  }

  /// With stacks, every Python thread is recorded, and the waits of a progress bar's or a logger's
  /// would count as the steps' time.
  void drop_bystanders() {
    std::vector<bool> runs_operators(timeline_.threads.size());
    for (const Event& event : timeline_.events)
      if (event.category == Category::kOperator) runs_operators[event.thread] = true;
    if (!has_item(runs_operators, true)) return;
    std::erase_if(timeline_.events, [&](const Event& event) {
      return event.category == Category::kPythonFrame && !runs_operators[event.thread];
    });
  }

  NameId thread_of(const RawEvent& raw, bool is_device) {
    const ThreadKey key{raw.process, raw.thread, is_device};
    if (const auto known = threads_.find(key); known != threads_.end()) return known->second;
    const auto lasting = [&](const Id& id) {
      return Id{id.first, words_[words_.intern(id.second)]};
    };
    const auto id = static_cast<NameId>(timeline_.threads.size());
    threads_.emplace(ThreadKey{lasting(raw.process), lasting(raw.thread), is_device}, id);
    timeline_.threads.push_back(
        {.process = spelt(raw.process), .id = spelt(raw.thread), .is_device = is_device});
    return id;
  }

  /// Trims children that end just after their parents. Writers round starts and durations
  /// separately, and some keep today's Unix time in a double, which holds it only to 250 ns.
  void trim_overshoots() {
    constexpr std::int64_t kLargestRoundingNs = 400;
    sort_by_nesting(timeline_.events);
    std::vector<const Event*> open;
    for (Event& event : timeline_.events) {
      while (!open.empty()) {
        const Event& before = *open.back();
        if (cuts_into(before, event) && event.end_ns > before.end_ns &&
            event.end_ns - before.end_ns <=
                std::min(kLargestRoundingNs, before.end_ns - event.start_ns - 1))
          event.end_ns = before.end_ns;
        if (contains(before, event)) break;
        open.pop_back();
      }
      open.push_back(&event);
    }
  }

  /// Pairs the begin and end records. Returns how many have no partner.
  std::size_t match_halves() {
    if (halves_.empty()) return 0;
    std::ranges::stable_sort(halves_, {}, &Half::time_ns);
    std::vector<std::vector<std::size_t>> open(timeline_.threads.size());
    std::size_t stray_ends = 0;
    for (const Half& half : halves_) {
      std::vector<std::size_t>& begun = open[half.thread];
      if (half.event) {
        begun.push_back(*half.event);
      } else if (begun.empty()) {
        ++stray_ends;
      } else {
        // If records are out of order, a span that begins as this one ends may already be open.
        auto ending = begun.end() - 1;
        const auto is_later = [&](const Event& event) {
          return event.start_ns == half.time_ns && event.name != half.name &&
                 !timeline_.names[half.name].empty();
        };
        while (ending != begun.begin() && is_later(timeline_.events[*ending])) --ending;
        timeline_.events[*ending].end_ns = half.time_ns;
        begun.erase(ending);
      }
    }
    return stray_ends + std::erase_if(timeline_.events, [](const Event& event) {
             return event.end_ns == kNeverEnded;
           });
  }

  using ThreadKey = std::tuple<Id, Id, bool>;
  static constexpr std::int64_t kNeverEnded = std::numeric_limits<std::int64_t>::min();

  ReadOptions options_;
  Timeline timeline_;
  std::vector<Half> halves_;
  NameTable words_;
  std::map<ThreadKey, NameId> threads_;
  std::map<std::pair<std::string, std::string>, std::string> thread_names_;
  std::set<std::string> device_processes_;
  bool is_ours_ = false;
};

}  // namespace

ReadTrace read_chrome_trace(const fs::path& file, const ReadOptions& options) {
  return ChromeReader(options).read(file);
}

}  // namespace userbench
