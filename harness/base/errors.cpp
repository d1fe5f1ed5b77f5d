#include "base/errors.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "base/text.hpp"

namespace userbench {

void Problems::add(const std::string& message) {
  constexpr std::size_t kMostLines = 100;
  for (const std::string& line : split(message, '\n')) {
    if (lines_.size() == kMostLines) lines_.emplace_back("there are more errors; fix these first");
    if (lines_.size() > kMostLines) return;
    if (std::ranges::find(lines_, line) == lines_.end()) lines_.push_back(line);
  }
}

void Problems::throw_if_any() const {
  if (!lines_.empty()) throw InputError(join(lines_, "\n"));
}

int report_error(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    std::fputs("error: out of memory; give it a smaller input, or more memory\n", stderr);
    return kExitBadInput;
  }
  for (const std::string& line : split(error.what(), '\n'))
    std::fprintf(stderr, "error: %s\n", printable(line).c_str());
  return kExitBadInput;
}

void report_exhaustion_anywhere() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
    } catch (const std::bad_alloc& error) {
      std::_Exit(report_error(error));
    } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler describes it
    }
    usual();
  });
}

}  // namespace userbench
