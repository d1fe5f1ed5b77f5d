#pragma once

#include "profile/profile.hpp"
#include "profile/record_options.hpp"
#include "torch/event_source.hpp"
#include "torch/model_map.hpp"

namespace userbench {

/// Says what this profile could not see, or had to guess, and what to do about it.
void add_notes(Profile& profile, const RecordOptions& options, const ModelMap& model,
               const EventSource::Findings& findings);

}  // namespace userbench
