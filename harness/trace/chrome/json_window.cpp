#include "trace/chrome/json_window.hpp"

#include <algorithm>
#include <cstring>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/json_text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

/// Finds the next line that starts an object or ends an array, which is where reading can go on.
std::optional<std::size_t> start_of_next_item(std::string_view text, std::size_t line_end) {
  for (; line_end != std::string_view::npos; line_end = text.find('\n', line_end)) {
    line_end = text.find_first_not_of(", \t\r\n", line_end);
    if (line_end == std::string_view::npos) break;
    if (text[line_end] == '{' || text[line_end] == ']') return line_end;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> value_length(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string && c == '\\') {
      ++i;
    } else if (c == '"') {
      in_string = !in_string;
      if (!in_string && depth == 0) return i + 1;
    } else if (in_string) {
      // No string spans lines, so a quote was stray.
      if (c == '\n') return start_of_next_item(text, i);
    } else if (c == '/') {
      const std::size_t length = comment_length(text.substr(i));
      if (length == std::string_view::npos) break;
      i += std::max<std::size_t>(length, 1) - 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && (c == ',' || c == '}' || c == ']')) {
      return std::max<std::size_t>(i, 1);
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return std::nullopt;
}

std::size_t JsonWindow::line_of(std::string_view part) const {
  return lines_passed_ + count_line_ends({std::string_view(bytes_).begin(), part.begin()}) + 1;
}

bool JsonWindow::extend() {
  constexpr std::size_t kLargestValueBytes = 256 << 20;
  const std::size_t kept = end_ - start_;
  if (kept >= kLargestValueBytes)
    throw InputError("{}:{}: one value is over {}, the limit; is this a trace?", path_.string(),
                     line(), format_bytes(kLargestValueBytes));
  lines_passed_ = line() - 1;
  std::memmove(bytes_.data(), bytes_.data() + start_, kept);
  passed_ += std::exchange(start_, 0);
  const std::size_t wanted = std::max(kChunkBytes, std::min(kept, kLargestValueBytes - kept));
  if (bytes_.size() < kept + wanted) bytes_.resize(kept + wanted);
  end_ = kept + input_.read(std::span(bytes_).subspan(kept, wanted));
  return end_ > kept;
}

std::optional<char> JsonWindow::peek(std::string_view ignored) {
  do {
    skip(std::min(rest().find_first_not_of(ignored), rest().size()));
  } while (rest().empty() ? extend() : skip_comment());
  return rest().empty() ? std::nullopt : std::optional(rest().front());
}

std::optional<std::string_view> JsonWindow::take_value() {
  std::optional<std::size_t> length;
  while (!(length = value_length(rest()))) {
    if (!extend()) return std::nullopt;
  }
  const std::string_view value = rest().substr(0, *length);
  skip(*length);
  return value;
}

bool JsonWindow::skip_comment() {
  if (rest().front() != '/') return false;
  while ((rest().size() < 2 || comment_length(rest()) == std::string_view::npos) && extend()) {
  }
  const std::size_t length = std::min(comment_length(rest()), rest().size());
  skip(length);
  return length > 0;
}

}  // namespace userbench
