#pragma once

#include "base/json.hpp"
#include "results/result.hpp"

// Where a case runs, which a plan and its result both say.
namespace userbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, cpus, nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, index, count, plan)

}  // namespace userbench
