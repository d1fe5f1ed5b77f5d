#pragma once

#include <string>

#include "analysis/history/history.hpp"
#include "base/json_fwd.hpp"

namespace userbench {

Json change_json(const Change& change);
Json gap_json(const Gap& gap);

std::string history_document(const History& history);

}  // namespace userbench
