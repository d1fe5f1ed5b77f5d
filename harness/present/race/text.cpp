#include "present/race/text.hpp"

#include <cmath>

#include "base/escaping.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "os/console.hpp"
#include "present/race/wording.hpp"

namespace userbench {
namespace {

constexpr const char* kLayerLegend =
    "These are the times of profiled steps. A fused layer's work counts under another layer.";

std::string describe_workload(const Race& race) {
  const RaceEntry* reference = find_item(race.entries, race.reference, &RaceEntry::id);
  if (reference == nullptr) return "";
  std::vector<std::string> parts;
  for (const auto& [key, label] :
       {std::pair{"model", ""}, {"test", ""}, {"batch_size", "batch "}, {"threads", "threads "}})
    if (reference->settings.contains(key))
      parts.push_back(label + to_text(reference->settings.at(key)));
  return join(parts, ", ");
}

std::string text_grid(const Grid& grid) {
  TextTable table(mapped(grid.front(), [](const std::string& heading) {
    const bool is_text = heading == "Entry" || heading == "Result" || heading == "Module";
    return TextTable::Column{printable(heading),
                             is_text ? TextTable::Align::kLeft : TextTable::Align::kRight};
  }));
  for (const std::vector<std::string>& row : grid | std::views::drop(1)) table.add_row(row);
  return table.fitted(terminal_width(), {"Peak memory", "Prepare", "Interval"}).render();
}

std::string markdown_grid(const Grid& grid) {
  std::string text = markdown_heading(mapped(grid.front(), markdown_figure));
  for (const std::vector<std::string>& row : grid | std::views::drop(1))
    text += markdown_row(mapped(row, markdown_figure));
  return text;
}

std::string text_bar(double share) {
  constexpr double kLongest = 20;
  std::string bar = "█";
  for (long blocks = std::lround(share * kLongest); blocks > 1; --blocks) bar += "█";
  return bar;
}

std::string lines_of(const std::vector<std::string>& sentences, const char* start = "") {
  std::string text;
  for (const std::string& sentence : sentences) text += start + printable(sentence) + '\n';
  return text;
}

}  // namespace

std::string render_race(const Race& race, const TableView& view) {
  std::vector<std::string> parts{lines_of({describe_workload(race)})};
  if (const Grid layers = layer_grid(race, view); !layers.empty())
    parts.push_back(text_grid(layers) + lines_of({kLayerLegend}));
  if (const Grid ranking = ranking_grid(race); ranking.size() > 1)
    parts.push_back(text_grid(ranking));
  parts.push_back(lines_of(verdict_sentences(race)));
  if (const RaceEntry* winner = find_item(race.entries, race.winner, &RaceEntry::id))
    parts.push_back(lines_of({winner->command}, "  "));
  parts.push_back(lines_of(remark_sentences(race)));
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string render_race_markdown(const Race& race, const TableView& view) {
  const auto quote = [](const std::string& text) { return markdown_code(text); };
  std::vector<std::string> parts{lines_of({quote(describe_workload(race))}),
                                 lines_of(verdict_sentences(race, quote), "- ")};
  if (const RaceEntry* winner = find_item(race.entries, race.winner, &RaceEntry::id))
    parts.push_back(lines_of({quote(winner->command)}));
  Grid ranking = ranking_grid(race);
  // The entries that have a rank come first.
  for (std::size_t row = 0; row < ranking.size(); ++row)
    ranking[row].insert(ranking[row].begin() + 2,
                        row == 0 ? "Speed" : text_bar(bar_share(race, race.entries[row - 1])));
  if (ranking.size() > 1) parts.push_back(markdown_grid(ranking));
  parts.push_back(lines_of(remark_sentences(race, quote), "- "));
  if (const Grid layers = layer_grid(race, view); !layers.empty())
    parts += {markdown_grid(layers), lines_of({kLayerLegend})};
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace userbench
