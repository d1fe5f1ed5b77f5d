#include "trace/chrome/event_stream.hpp"

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/chrome/json_window.hpp"

namespace userbench {
namespace {

namespace dom = simdjson::dom;

/// Returns the text up to the last "}" that a comma and a "{" follow, which is nearly always the
/// end of an event.
std::string_view likely_whole_events(std::string_view text) {
  while (true) {
    const std::size_t brace = text.rfind('{');
    if (brace == std::string_view::npos) return {};
    text = trim(text.substr(0, brace));
    if (!text.ends_with(',')) continue;
    text = trim(text.substr(0, text.size() - 1));
    if (text.ends_with('}')) return text;
  }
}

/// From this many microseconds on, as in a time since 1970, a double cannot hold nanoseconds.
/// torch.profiler's times stay just below it.
constexpr double kFirstRoundedTime = 0x1p43;
constexpr std::string_view kDigits = "0123456789";

bool has_rounded_time(dom::element event) {
  const auto time = value_of<dom::element>(event["ts"]);
  return time && time->is_double() &&
         std::abs(time->get_double().value_unsafe()) >= kFirstRoundedTime;
}

/// Puts each "ts" that has a fraction in quotes, so that parsing keeps all its digits.
std::string with_quoted_times(std::string_view json) {
  constexpr std::string_view kKey = R"("ts")";
  std::string quoted;
  for (std::size_t key = json.find(kKey); key != std::string_view::npos; key = json.find(kKey)) {
    const std::size_t start =
        std::min(json.find_first_not_of(": \t\r\n", key + kKey.size()), json.size());
    const std::string_view number =
        json.substr(start, json.find_first_not_of("0123456789.eE+-", start) - start);
    quoted += json.substr(0, start);
    quoted += number.find('.') == std::string_view::npos ? std::string(number)
                                                         : fmt::format(R"("{}")", number);
    json.remove_prefix(start + number.size());
  }
  return quoted += json;
}

/// Reads microseconds such as "1790000000000000.125" digit by digit.
std::optional<std::int64_t> exact_nanoseconds(std::string_view text) {
  const std::size_t point = text.find_first_not_of(kDigits);
  if (point == std::string_view::npos || text[point] != '.' ||
      text.find_first_not_of(kDigits, point + 1) != std::string_view::npos)
    return std::nullopt;
  const std::optional<std::int64_t> whole = parse_integer(text.substr(0, point));
  const std::optional<double> fraction = parse_number(text.substr(point - (point > 0 ? 1 : 0)));
  if (!whole || !fraction) return std::nullopt;
  return (*whole * 1000) + std::llrint(std::fmod(*fraction, 1) * 1000);
}

/// One of a run of whole events.
std::string_view text_of_event(std::string_view events, std::size_t index) {
  for (; index > 0; --index) {
    events.remove_prefix(value_length(events).value_or(0));
    events.remove_prefix(std::min(events.find_first_not_of(", \t\r\n"), events.size()));
  }
  return events.substr(0, value_length(events).value_or(events.size()));
}

class TraceStream {
 public:
  TraceStream(const fs::path& file, const TraceVisitor& visitor)
      : name_(file.string()), window_(file), visitor_(visitor) {}

  std::vector<std::string> read() {
    const bool is_whole = read_document() && !window_.is_damaged();
    if (!has_events_) {
      throw InputError("{}: {}", name_,
                       is_whole ? "not a Chrome trace, which is an array of events or has "
                                  "\"traceEvents\"; a run's is <case>/trace/trace.json"
                                : "cut off before its first event; write it again");
    }
    if (skipped_ > 0 && !has_objects_) {
      throw InputError(
          "{}: not a Chrome trace, as its array holds no events; in Python, save one with "
          "export_chrome_trace, not export_memory_timeline",
          name_);
    }
    std::vector<std::string> warnings;
    if (!is_whole)
      warnings.push_back(
          fmt::format("{}:{}: cut off or damaged at byte {}; using the {} before that", name_,
                      window_.line(), window_.position(), format_count(events_, "event")));
    if (is_whole && window_.peek())
      warnings.push_back(fmt::format("{}:{}: ignored what follows the trace, from byte {}", name_,
                                     window_.line(), window_.position()));
    if (skipped_ > 0)
      warnings.push_back(fmt::format("{}:{}: skipped {}; this one {}", name_, first_skipped_line_,
                                     format_count(skipped_, "malformed event"), first_fault_));
    return warnings;
  }

 private:
  /// This and the next two functions return false if the file is cut off.
  bool read_document() {
    window_.extend();
    if (is_wide_text(window_.rest())) fail(1, "is in UTF-16 or UTF-32; save it as UTF-8");
    if (window_.rest().starts_with(kByteOrderMark)) window_.skip(kByteOrderMark.size());
    const std::optional<char> first = window_.peek();
    // The format lets a bare array stay open, so that a writer can append to it.
    if (first == '[') return read_events() || window_.rest().empty();
    return first != '{' || read_members();
  }

  bool read_members() {
    window_.skip(1);
    while (window_.peek(", \t\r\n") == '"') {
      const std::string key(window_.take_value().value_or(""));
      if (key.empty() || !window_.peek(": \t\r\n")) return false;
      if (lowercase(key) == R"("traceevents")" && window_.peek() == '[') {
        if (has_events_) fail(window_.line(), "the key \"traceEvents\" is there twice; keep one");
        if (!read_events()) return false;
        continue;
      }
      const std::optional<std::string_view> text = window_.take_value();
      if (!text) return false;
      if (const auto value = parse(*text))
        visitor_.member(std::string_view(key).substr(1, key.size() - 2), *value);
    }
    if (window_.peek() != '}') return false;
    window_.skip(1);
    return true;
  }

  bool read_events() {
    has_events_ = true;
    window_.skip(1);
    while (const std::optional<char> next = window_.peek(", \t\r\n")) {
      if (next == ']') {
        window_.skip(1);
        return true;
      }
      if (window_.position() >= singly_until_ && read_batch()) continue;
      const std::optional<std::string_view> text = window_.take_value();
      if (!text) break;
      visit(parse(*text), [&] { return *text; });
    }
    return false;
  }

  /// Guesses where the last whole event ends. If the text up to there parses, that was right.
  bool read_batch() {
    if (window_.rest().size() < JsonWindow::kChunkBytes) window_.extend();
    const std::string_view text = likely_whole_events(window_.rest());
    batch_.reserve(text.size() + 2 + simdjson::SIMDJSON_PADDING);
    batch_.assign(1, '[').append(text).push_back(']');
    dom::array events;
    if (text.empty() || parser_.parse(batch_).get(events) != simdjson::SUCCESS) {
      singly_until_ = window_.position() + window_.rest().size();
      return false;
    }
    // NOLINTNEXTLINE(modernize-use-ranges): simdjson's array is no range in every version
    if (std::any_of(events.begin(), events.end(), has_rounded_time))
      events = parser_.parse(with_quoted_times(batch_)).get_array().value();
    for (std::size_t index = 0; const dom::element event : events) {
      visit(event, [&] { return text_of_event(text, index); });
      ++index;
    }
    window_.skip(text.size());
    return true;
  }

  std::optional<dom::element> parse(std::string_view text) {
    dom::element value;
    if (parser_.parse(text.data(), text.size()).get(value) == simdjson::SUCCESS)
      return has_rounded_time(value) ? parser_.parse(with_quoted_times(text)).value() : value;
    try {  // it may only hold a NaN, as Python writes them
      const std::string repaired =
          dump_line(parse_json(text, name_, [](std::string_view) { return true; }));
      if (parser_.parse(repaired.data(), repaired.size()).get(value) == simdjson::SUCCESS)
        return value;
    } catch (const InputError&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  /// `text` finds the event in the window, which takes time.
  template <class Text>
  void visit(const std::optional<dom::element>& element, const Text& text) {
    has_objects_ = has_objects_ || !element || element->is_object();
    try {
      dom::object event;
      // TensorFlow and XLA close their array with an empty object.
      if (element && element->get(event) == simdjson::SUCCESS && event.size() == 0) return;
      if (element && element->is_object() && visitor_.event(event)) {
        ++events_;
        return;
      }
    } catch (const InputError& error) {
      fail(window_.line_of(text()), error.what());
    }
    if (skipped_++ > 0) return;
    first_skipped_line_ = window_.line_of(text());
    first_fault_ =
        is_utf8(text()) ? "is not valid JSON, or is nested too deeply" : "is not in UTF-8";
    if (element) first_fault_ = R"(lacks a usable "ph", "ts" or "dur")";
  }

  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw InputError("{}:{}: {}", name_, line, problem);
  }

  std::string name_;
  JsonWindow window_;
  const TraceVisitor& visitor_;
  dom::parser parser_;
  std::string batch_;
  std::size_t singly_until_ = 0;
  bool has_events_ = false;
  bool has_objects_ = false;
  std::size_t events_ = 0;
  std::size_t skipped_ = 0;
  std::size_t first_skipped_line_ = 0;
  std::string_view first_fault_;
};

}  // namespace

std::vector<std::string> stream_trace(const fs::path& file, const TraceVisitor& visitor) {
  return TraceStream(file, visitor).read();
}

std::optional<std::int64_t> as_integer(dom::element number) {
  if (const auto text = value_of<std::string_view>(number)) return parse_integer(*text);
  return number.is_double() ? exact_integer(number.get_double().value_unsafe())
                            : value_of<std::int64_t>(number);
}

std::optional<std::int64_t> as_nanoseconds(dom::element microseconds) {
  // A start and a duration must add up without overflow.
  constexpr double kLargest = 4e15;
  double value = 0;
  std::string_view text;
  if (microseconds.get(value) != simdjson::SUCCESS) {
    if (microseconds.get(text) != simdjson::SUCCESS) return std::nullopt;
    value = parse_number(text).value_or(kLargest);
  }
  if (!(std::abs(value) < kLargest)) return std::nullopt;
  if (const std::optional<std::int64_t> exact = exact_nanoseconds(text)) return exact;
  const auto whole = static_cast<std::int64_t>(value);
  return (whole * 1000) + std::llrint((value - static_cast<double>(whole)) * 1000);
}

}  // namespace userbench
