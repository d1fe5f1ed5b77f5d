#pragma once

#include <string>

#include "analysis/history/history.hpp"

namespace userbench {

/// Renders a history for the terminal, where what needs attention comes last.
std::string render_history(const History& history);

/// Renders a history for an alert, where what needs attention comes first. Names from results stay
/// text.
std::string render_history_markdown(const History& history);

/// Says why the lack of an alert means little, in brackets after a space, if that is so.
std::string describe_doubt(const History& history);

}  // namespace userbench
