#pragma once

#include "os/input/value.hpp"
#include "run/plan.hpp"

namespace userbench {

/// Returns a shard from 1 to `count`. It depends on the case alone, so it stays as a suite grows.
int shard_of(const CaseSpec& spec, int count);

/// Leaves only the cases of the shard that `value` names as "I/N".
void keep_shard(Plan& plan, const Value& value);

}  // namespace userbench
