#pragma once

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "trace/profile/profile.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// Says what this profile could not see, or had to guess, and what to do about it.
void add_notes(Profile& profile, const RecordOptions& options, const ModelMap& model,
               const EventSource::Findings& findings);

}  // namespace userbench
