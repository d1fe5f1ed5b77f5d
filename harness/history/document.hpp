#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "history/history.hpp"

namespace userbench {

Json change_json(const Change& change);
Json gap_json(const Gap& gap);

std::string history_document(const History& history);

}  // namespace userbench
