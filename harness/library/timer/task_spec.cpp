#include <sstream>

#include "base/text.hpp"
#include "userbench/measurement.hpp"

namespace userbench {
namespace {

bool has_lines(const std::string& text) { return text.find('\n') != std::string::npos; }

std::string indented(const std::string& code) {
  std::string text;
  std::istringstream lines(code);
  for (std::string line; std::getline(lines, line);)
    text += (trim(line).empty() ? "\n" : "\n  ") + line;
  return text;
}

}  // namespace

std::string TaskSpec::title() const {
  if (label.empty() && has_lines(stmt))
    return (sub_label.empty() ? "stmt:" : "stmt: (" + sub_label + ')') + indented(stmt);
  return (label.empty() ? stmt : label) + (sub_label.empty() ? "" : ": " + sub_label);
}

std::string TaskSpec::summarize() const {
  std::vector<std::string> sections{title(), description};
  if (!setup.empty())
    sections.push_back("setup:" + (has_lines(setup) ? indented(setup) : ' ' + setup));
  std::erase(sections, "");
  for (std::string& section : sections)
    if (has_lines(section)) section += '\n';
  return join(sections, "\n");
}

}  // namespace userbench
