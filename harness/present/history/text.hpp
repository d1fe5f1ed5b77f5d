#pragma once

#include <string>

#include "analysis/history/history.hpp"

namespace userbench {

/// For the terminal, where what needs attention comes last.
std::string render_history(const History& history);

/// For an alert, where it comes first. Names from results stay text.
std::string render_history_markdown(const History& history);

}  // namespace userbench
