#pragma once

#include "trace/events/timeline.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

struct Wanted {
  Grouping grouping;
  bool flops = false;
  bool memory = false;
};

/// Sums an attributed timeline by torch.profiler's rules: all steps share the row "ProfilerStep*",
/// and an event that is the only child of one with the same name is not a call of its own. Self
/// time is the part of an event that no child covers, so it is never negative.
Profile key_averages(const Timeline& timeline, const Wanted& wanted = {});

/// Sums steps that were recorded with these options, and keeps apart all that was recorded.
Profile summarize_steps(const Timeline& timeline, const RecordOptions& options);

}  // namespace userbench
