#pragma once

#include "results/result.hpp"

namespace userbench {

/// Works out from TorchBench's key names what its files leave unsaid: each metric's case, unit and
/// direction, and from a word in place of a number, each case's status. What a result does say is
/// kept.
void infer_from_keys(Result& result);

}  // namespace userbench
