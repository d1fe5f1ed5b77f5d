#include "tracer/appending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "system/procfs.hpp"
#include "system/ticks.hpp"
#include "trace/chrome_events.hpp"

namespace userbench {
namespace {

/// More than two of the largest events, with every character escaped.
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

}  // namespace

AppendingFile::AppendingFile(fs::path path, Old old) : path_(std::move(path)) {
  if (path_.has_parent_path()) create_folders(path_.parent_path());
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_) throw InputError(fmt::format("cannot write {}: {}", path_.string(), errno_text()));
  if (old == Old::kContinue) find_end();
}

void AppendingFile::find_end() {
  const std::string opening = read_at(file_, 0, kOpeningBytes);
  const std::string base = find_entry(opening, R"("baseTimeNanoseconds")").value_or("");
  const std::optional<std::int64_t> boot_ns = parse_integer(base.substr(0, base.find(',')));
  const std::int64_t start =
      std::max<std::int64_t>(0, lseek(file_.get(), 0, SEEK_END) - kTailBytes);
  // An event is a line, and no name holds a line break.
  const std::string tail = read_at(file_, start, kTailBytes);
  const std::size_t last_whole = std::max(tail.rfind("}},\n") + 1, tail.rfind("}}\n") + 1);
  if (!boot_ns || last_whole == 0) return;
  length_ = start + static_cast<std::int64_t>(last_whole) + 1;
  shift_ns_ = clock_shift_ns(boot_unix_time_ns(), *boot_ns);
}

bool AppendingFile::write_at_end(const std::string& text) const {
  return lseek(file_.get(), length_, SEEK_SET) == length_ && write_all(file_.get(), text) &&
         ftruncate(file_.get(), length_ + std::ssize(text)) == 0;
}

void AppendingFile::write(std::span<const TraceEvent> events, std::int64_t dropped) {
  std::string text = length_ == 0 ? chrome::opening() : "";
  for (const TraceEvent& event : events) append_event(text, event, shift_ns_);
  const std::int64_t added = std::ssize(text);
  // Cut first, so that a kill leaves a file that merely ends early.
  if (ftruncate(file_.get(), length_) == 0 && write_at_end(text += chrome::closing(dropped))) {
    length_ += added;
    return;
  }
  const std::string cause = errno_text();
  if (length_ > 0) std::ignore = write_at_end(chrome::closing(dropped));
  throw InputError(fmt::format("cannot write {}: {}", path_.string(), cause));
}

std::int64_t clock_shift_ns(std::int64_t from_boot_ns, std::int64_t to_boot_ns) {
  // Within one boot the two differ only by how they were read, or by a correction of the date.
  constexpr std::int64_t kSameBootNs = 1'000'000'000;
  return std::abs(from_boot_ns - to_boot_ns) < kSameBootNs ? 0 : from_boot_ns - to_boot_ns;
}

}  // namespace userbench
