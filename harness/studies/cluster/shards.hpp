#pragma once

#include "os/input/value.hpp"
#include "run/plan.hpp"

namespace userbench {

/// From 1 to `count`. It depends on the case alone, so a case stays put when its suite grows.
int shard_of(const PlannedCase& planned, int count);

/// Leaves only the cases of the shard that `value` names as "I/N".
void keep_shard(Plan& plan, const Value& value);

}  // namespace userbench
