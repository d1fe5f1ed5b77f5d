#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/chrome/trace_input.hpp"

namespace userbench {

/// The length of the JSON value that `text` starts with, if the whole value is there. A value with
/// a stray quote lasts until a line begins the next item.
std::optional<std::size_t> value_length(std::string_view text);

/// A window that moves over a file of JSON.
class JsonWindow {
 public:
  /// A chunk is small enough that it and its parsed form stay in the cache.
  static constexpr std::size_t kChunkBytes = 128 << 10;

  explicit JsonWindow(const fs::path& path) : path_(path), input_(path) {}

  [[nodiscard]] std::string_view rest() const { return {bytes_.data() + start_, end_ - start_}; }
  [[nodiscard]] std::size_t position() const { return passed_ + start_; }
  void skip(std::size_t count) { start_ += count; }

  /// The line on which `part` starts. `part` must still be in the window.
  [[nodiscard]] std::size_t line_of(std::string_view part) const;
  [[nodiscard]] std::size_t line() const { return line_of(rest()); }

  /// Reads more of the file into the window. Returns false at the end of the file.
  bool extend();

  /// Moves to the next character that is not in `ignored` or in a comment, and returns it.
  std::optional<char> peek(std::string_view ignored = " \t\r\n");

  std::optional<std::string_view> take_value();

  [[nodiscard]] bool is_damaged() const { return input_.is_damaged(); }

 private:
  bool skip_comment();

  fs::path path_;
  TraceInput input_;
  std::string bytes_;
  std::size_t passed_ = 0;
  std::size_t lines_passed_ = 0;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

}  // namespace userbench
