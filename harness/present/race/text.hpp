#pragma once

#include "results/race.hpp"
#include "trace/profile/table.hpp"

namespace userbench {

/// These render the ranking, the layers if there are any, and last the winner with its command.
std::string render_race(const Race& race, const TableView& view);
std::string render_race_markdown(const Race& race, const TableView& view);

}  // namespace userbench
