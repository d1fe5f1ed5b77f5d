#pragma once

#include <functional>

#include "results/race.hpp"
#include "trace/profile/table.hpp"

// The terminal, Markdown and the dashboard all show a race in these words.
namespace userbench {

/// The cells of a table, with its headings as the first row.
using Grid = std::vector<std::vector<std::string>>;

/// Returns a row for each entry that has a rank, with the fastest first.
Grid ranking_grid(const Race& race);

/// Returns the time of the largest modules in each entry, or no rows if none has modules.
Grid layer_grid(const Race& race, const TableView& view);

/// Returns the length of the entry's bar, as a share of the longest.
double bar_share(const Race& race, const RaceEntry& entry);

/// Makes text that came from the user or their model safe to show.
using Quoter = std::function<std::string(const std::string&)>;

/// Says who won, and what a faster entry would cost in accuracy.
std::vector<std::string> verdict_sentences(const Race& race, const Quoter& quote = std::identity());

/// Says why entries did not run, and how the others were measured.
std::vector<std::string> remark_sentences(const Race& race, const Quoter& quote = std::identity());

}  // namespace userbench
