#pragma once

#include "analysis/findings/observation.hpp"

// A fix is some settings that userbench can apply from outside the user's code.
namespace userbench {

namespace fixes {

inline Fields mixed_precision() { return {{"precision", "amp_bf16"}}; }
inline Fields tf32() { return {{"precision", "tf32"}}; }
inline Fields compile() { return {{"backend", kCompileBackend}}; }
inline Fields channels_last() { return {{"channels_last", true}}; }
inline Fields fused_optimizer() { return {{kFusedOptimizer, true}}; }
inline Fields pinned_memory() { return {{kPinMemory, true}}; }
Fields loader_workers(const Observation& seen);
/// Returns an allocator that keeps freed memory, or nothing if the case has the last that would.
Fields keeping_allocator(const Observation& seen);

}  // namespace fixes

/// Whether a fix would change how these steps run, as far as is known.
bool is_open(const Observation& seen, const Fields& fix);

/// Returns the open fixes that help often enough to be tried without a finding.
std::vector<Fields> likely_fixes(const Observation& seen);

}  // namespace userbench
