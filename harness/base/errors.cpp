#include "base/errors.hpp"

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"

namespace userbench {

void Problems::add(const std::string& message) {
  for (const std::string& line : split(message, '\n')) {
    if (std::ranges::find(lines_, line) == lines_.end()) lines_.push_back(line);
  }
}

void Problems::throw_if_any() const {
  if (!lines_.empty()) throw InputError(join(lines_, "\n"));
}

int report_error(const std::exception& error) {
  for (const std::string& line : split(error.what(), '\n')) {
    std::fprintf(stderr, "error: %s\n", printable(line).c_str());
  }
  return kExitBadInput;
}

}  // namespace userbench
