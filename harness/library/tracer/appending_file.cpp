#include "library/tracer/appending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/machine/procfs.hpp"
#include "os/time/ticks.hpp"
#include "trace/chrome/events.hpp"

namespace userbench {
namespace {

/// This much of a file's end holds over two of the largest events, with every character escaped.
constexpr std::int64_t kTailBytes = 4 << 20;
constexpr std::int64_t kOpeningBytes = 512;

std::string json_of(bool value) { return fmt::to_string(value); }
std::string json_of(std::int64_t value) { return fmt::to_string(value); }
std::string json_of(double value) { return chrome::number(value); }
std::string json_of(const std::string& value) { return chrome::quoted(value); }

void append_event(std::string& text, const TraceEvent& event, std::int64_t shift_ns) {
  using enum TraceEvent::Kind;
  std::string arguments;
  for (const auto& [name, value] : event.arguments) {
    arguments += fmt::format("{}{}:{}", arguments.empty() ? "" : ",", chrome::quoted(name),
                             std::visit([](const auto& held) { return json_of(held); }, value));
  }
  const std::string name = chrome::quoted(event.name);
  const std::string place =
      chrome::place(std::to_string(event.process), std::to_string(event.thread));
  const chrome::Common common{name, "user_annotation", place, event.start_ns + shift_ns, arguments};
  if (event.kind == kSpan)
    chrome::append_span(text, common, std::max(event.start_ns, event.end_ns) + shift_ns);
  if (event.kind == kInstant) chrome::append_instant(text, common);
  if (event.kind == kCounter) chrome::append_counter(text, common);
  if (event.kind == kThreadName) chrome::append_thread_name(text, place, event.name);
  if (event.kind == kProcessName) chrome::append_process_name(text, place, event.name);
}

std::string read_at(const Descriptor& file, std::int64_t offset, std::int64_t count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(0, pread(file.get(), bytes.data(), bytes.size(), offset))));
  return bytes;
}

/// The length of `text` up to its last whole event. Each is one line, as no name has a line break.
std::size_t length_of_whole_events(std::string_view text) {
  while (true) {
    const std::size_t start = text.rfind("\n{\"ph\"");
    if (start == std::string_view::npos) return 0;
    std::string_view line = text.substr(start + 1, text.find('\n', start + 1) - start - 1);
    if (line.ends_with(',')) line.remove_suffix(1);
    if (Json::accept(line)) return start + 1 + line.size();
    text = text.substr(0, start);
  }
}

/// Truncates before writing, so that a kill leaves a file that merely ends early.
bool replace_from(const Descriptor& file, std::int64_t offset, std::string_view text) {
  return ftruncate(file.get(), offset) == 0 && lseek(file.get(), offset, SEEK_SET) == offset &&
         write_all(file.get(), text);
}

}  // namespace

void AppendingFile::continue_existing() {
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string base =
      find_entry(read_at(file, 0, kOpeningBytes), R"("baseTimeNanoseconds")").value_or("");
  const std::optional<std::int64_t> boot_ns = parse_integer(base.substr(0, base.find(',')));
  const std::int64_t start = std::max<std::int64_t>(0, lseek(file.get(), 0, SEEK_END) - kTailBytes);
  const std::size_t whole = length_of_whole_events(read_at(file, start, kTailBytes));
  if (!boot_ns || whole == 0) return;
  length_ = start + static_cast<std::int64_t>(whole);
  shift_ns_ = clock_shift_ns(boot_unix_time_ns(), *boot_ns);
}

bool AppendingFile::is_new() const {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(path_, absent);
  return length_ == 0 || absent || std::cmp_less(size, length_);
}

void AppendingFile::write(std::span<const TraceEvent> events, std::int64_t dropped) {
  if (is_new()) {
    length_ = shift_ns_ = 0;
    create_folders(path_.parent_path());
  }
  std::string text = length_ == 0 ? chrome::opening() : "";
  for (const TraceEvent& event : events) append_event(text, event, shift_ns_);
  const std::int64_t added = std::ssize(text);
  text += chrome::closing(dropped);
  const Descriptor file(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file && replace_from(file, length_, text)) {
    length_ += added;
    return;
  }
  const std::string cause = errno_text();
  if (length_ > 0) replace_from(file, length_, chrome::closing(dropped));
  throw InputError("cannot write {}: {}", path_.string(), cause);
}

std::int64_t clock_shift_ns(std::int64_t from_boot_ns, std::int64_t to_boot_ns) {
  // Within one boot, the two times differ only by reading error or a correction of the date.
  constexpr std::int64_t kSameBootNs = 1'000'000'000;
  return std::abs(from_boot_ns - to_boot_ns) < kSameBootNs ? 0 : from_boot_ns - to_boot_ns;
}

}  // namespace userbench
