#pragma once

#include "analysis/findings/explanation.hpp"
#include "analysis/findings/observation.hpp"

namespace userbench {

/// Says whether the GPU or the host is the limit. It is empty without a GPU.
std::string describe_limit(const Breakdown& steps);

/// Returns words such as "the module head, at net.py(12): forward", or none if the place is
/// unknown.
std::string describe_place(const Finding& finding);

/// Returns the evidence as a sentence.
std::string describe_evidence(const Finding& finding);

/// Returns words such as "1.31x faster (1.25x to 1.36x)".
std::string describe_trial(const Trial& trial);

std::string render_explanation(const Explanation& explanation);

/// Renders the three largest findings, with which a profiled run ends.
std::string render_top_findings(const Observation& seen);

}  // namespace userbench
