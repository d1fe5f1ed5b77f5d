#include "studies/policy/acknowledge.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/files/locks.hpp"
#include "os/input/yaml.hpp"
#include "studies/policy/policy_file.hpp"

namespace userbench {
namespace {

/// A JSON string is a YAML one.
std::string entry_for(const Change& change, const std::string& reason,
                      const std::string& more = "") {
  return fmt::format(R"("{}": {{metric: {}, ratio: {:.4g}, {}reason: {}}})", change.id,
                     dump_line(change.series->key()), change.ratio(), more, dump_line(reason));
}

std::string with_entry(const std::string& text, const std::string& heading, const std::string& id,
                       const std::string& entry) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(line.begin(), line.end());
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  const std::string line_end = text.find('\r') == std::string::npos ? "" : "\r";
  std::erase_if(lines, [&](const std::string& line) {
    const auto has_outcome = [](const std::string& own) {
      return own.find(", outcome: ") < own.find("reason: ");
    };
    return trim(line).starts_with(fmt::format(R"("{}": {{)", id)) &&
           has_outcome(line) == has_outcome(entry);
  });

  auto section = std::ranges::find_if(
      lines, [&](const std::string& line) { return lowercase(line).starts_with(heading); });
  if (section == lines.end()) section = lines.insert(section, "");
  if (section->find('#') == std::string::npos &&
      (section->empty() || section->find("{}") != std::string::npos ||
       section->find("[]") != std::string::npos))
    *section = heading + line_end;
  const auto next = std::find_if(section + 1, lines.end(), [](const std::string& line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
  const std::size_t indent = next == lines.end() ? 0 : next->find_first_not_of(' ');
  lines.insert(section + 1, std::string(indent == 0 ? 2 : indent, ' ') + entry + line_end);
  return join(lines, "\n") + '\n';
}

/// `entries` holds a line for each change's id, and `section` is where a policy reads them into.
void add_entries(const fs::path& file, const std::string& heading,
                 std::map<std::string, Policy::Acknowledgement> Policy::* section,
                 const std::map<std::string, std::string>& entries) {
  create_folders(file.parent_path());
  const Descriptor lock = lock_file(file);
  std::string text = read_yaml_text(file);
  for (const auto& [id, entry] : entries) {
    text = with_entry(text, heading, id, entry);
    try {
      if ((parse_policy(text, file).*section).contains(id)) continue;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is about text we made
    }
    throw InputError("{}: cannot add to this layout; under '{}' add {} yourself", file.string(),
                     heading, entry);
  }
  write_file(file, text);
}

}  // namespace

void acknowledge(const fs::path& file, const std::vector<const Change*>& changes,
                 const std::string& reason) {
  std::map<std::string, std::string> entries;
  for (const Change* change : changes) entries[change->id] = entry_for(*change, reason);
  add_entries(file, "acknowledged:", &Policy::acknowledged, entries);
}

void record_confirmation(const fs::path& file, const Change& change, const Confirmation& found) {
  const std::string outcome = fmt::format("outcome: {}, ", to_string(found.outcome));
  add_entries(file, "measured:", &Policy::measured,
              {{change.id, entry_for(change, found.reason, outcome)}});
}

}  // namespace userbench
