#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/chrome/trace_input.hpp"

namespace userbench {

/// Of the JSON value that `text` starts with, if all of it is there.
std::optional<std::size_t> value_length(std::string_view text);

/// A window that moves over a file of JSON.
class JsonWindow {
 public:
  /// Small enough that a chunk and its parsed form stay in the cache.
  static constexpr std::size_t kChunkBytes = 128 << 10;

  explicit JsonWindow(const fs::path& path) : path_(path), input_(path) {}

  [[nodiscard]] std::string_view rest() const { return {bytes_.data() + start_, end_ - start_}; }
  [[nodiscard]] std::size_t position() const { return passed_ + start_; }
  void skip(std::size_t count) { start_ += count; }

  /// Of the start of some text that is still in the window.
  [[nodiscard]] std::size_t line_of(std::string_view part) const;
  [[nodiscard]] std::size_t line() const { return line_of(rest()); }

  /// False at the end of the file.
  bool extend();

  /// The next character that is not in `ignored` or in a comment, which it moves to.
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
