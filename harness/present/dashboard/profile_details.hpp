#pragma once

#include "base/json_fwd.hpp"
#include "results/result.hpp"

namespace userbench {

/// Returns the page's `Profile` for a case that has one: the tables and notes of its profile.txt,
/// and a tree of frames.
Json profile_details(const Result& run, const CaseResult& entry);

}  // namespace userbench
