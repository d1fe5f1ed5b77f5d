#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <string_view>

namespace userbench {

/// Prints to stdout. Throws an InputError if that fails, unless the reader has gone away.
void print_result(std::string_view text);

/// Progress and warnings go to stderr, a line each.
void print_note(std::string_view line);
void print_warning(std::string_view line);
template <class... Arguments>
  requires(sizeof...(Arguments) > 0)
void print_note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  print_note(fmt::format(format, std::forward<Arguments>(arguments)...));
}
template <class... Arguments>
  requires(sizeof...(Arguments) > 0)
void print_warning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  print_warning(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Prints a line that the next one replaces. Does nothing unless stderr is a terminal.
void print_status(std::string_view line);

/// From now on only print_result() reaches stdout; whatever else is written there goes to stderr.
void reserve_stdout_for_results();

/// The width of the results, if they go to a terminal.
std::optional<std::size_t> terminal_width();

/// The width of stderr, if it is a terminal that can redraw a line.
std::optional<std::size_t> interactive_width();

}  // namespace userbench
