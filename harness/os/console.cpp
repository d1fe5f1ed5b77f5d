#include "os/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files/files.hpp"

namespace userbench {
namespace {

constexpr std::string_view kClearLine = "\r\033[K";

int results_descriptor = STDOUT_FILENO;

}  // namespace

void print_result(std::string_view text) {
  // EIO means that the terminal has hung up.
  if (!write_to_pipe(results_descriptor, text) && errno != EPIPE && errno != EIO)
    throw InputError("cannot write to stdout: " + errno_text());
}

void print_note(std::string_view line) {
  write_to_pipe(STDERR_FILENO,
                std::string(interactive_width() ? kClearLine : "") + printable(line) + '\n');
}

void print_status(std::string_view line) {
  if (const std::optional<std::size_t> width = interactive_width()) {
    write_all(STDERR_FILENO,
              std::string(kClearLine) + printable(truncate_to_width(line, *width - 1)));
  }
}

void print_warning(std::string_view line) { print_note("warning: " + std::string(line)); }

void reserve_stdout_for_results() {
  results_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

std::optional<std::size_t> terminal_width() {
  winsize size{};
  if (ioctl(results_descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

std::optional<std::size_t> interactive_width() {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if ((kind != nullptr && std::string_view(kind) == "dumb") ||
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace userbench
