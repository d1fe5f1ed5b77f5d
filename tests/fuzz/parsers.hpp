#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

// Each of these gives any bytes to a parser, and what it accepts to the code behind it. A refusal
// is fine; any exception that escapes is a finding.
namespace userbench::fuzz {

void callgrind(std::string_view bytes);
void trace(std::string_view bytes);
void protocol(std::string_view bytes);
void flags(std::string_view bytes);

/// By the name of their folder in inputs/.
inline const std::map<std::string, void (*)(std::string_view)>& parsers() {
  static const std::map<std::string, void (*)(std::string_view)> all{
      {"callgrind", callgrind}, {"flags", flags}, {"protocol", protocol}, {"trace", trace}};
  return all;
}

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

}  // namespace userbench::fuzz
