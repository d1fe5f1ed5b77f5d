#include "studies/policy/acknowledge.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/input/yaml.hpp"
#include "studies/policy/policy_file.hpp"

namespace userbench {
namespace {

constexpr std::string_view kSection = "acknowledged:";

/// A JSON string is a YAML one.
std::string entry_for(const Change& change, const std::string& reason) {
  return fmt::format(R"("{}": {{metric: {}, ratio: {:.4g}, reason: {}}})", change.id,
                     dump_line(change.series->key()), change.ratio(), dump_line(reason));
}

std::string with_entry(const std::string& text, const std::string& id, const std::string& entry) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(line.begin(), line.end());
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  const std::string line_end = text.find('\r') == std::string::npos ? "" : "\r";
  std::erase_if(lines, [&](const std::string& line) {
    return trim(line).starts_with(fmt::format(R"("{}": {{)", id));
  });

  auto section = std::ranges::find_if(
      lines, [](const std::string& line) { return lowercase(line).starts_with(kSection); });
  if (section == lines.end()) section = lines.insert(section, "");
  if (section->find('#') == std::string::npos &&
      (section->empty() || section->find("{}") != std::string::npos ||
       section->find("[]") != std::string::npos))
    *section = std::string(kSection) + line_end;
  const auto next = std::find_if(section + 1, lines.end(), [](const std::string& line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
  const std::size_t indent = next == lines.end() ? 0 : next->find_first_not_of(' ');
  lines.insert(section + 1, std::string(indent == 0 ? 2 : indent, ' ') + entry + line_end);
  return join(lines, "\n") + '\n';
}

}  // namespace

void acknowledge(const fs::path& file, const std::vector<const Change*>& changes,
                 const std::string& reason) {
  std::string text = fs::exists(file) ? read_yaml_text(file) : "";
  for (const Change* change : changes) {
    const std::string entry = entry_for(*change, reason);
    text = with_entry(text, change->id, entry);
    try {
      if (parse_policy(text, file).acknowledged.contains(change->id)) continue;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is about text we made
    }
    throw InputError("{}: cannot add to this layout; under '{}' add {} yourself", file.string(),
                     kSection, entry);
  }
  create_folders(file.parent_path());
  write_file(file, text);
}

}  // namespace userbench
