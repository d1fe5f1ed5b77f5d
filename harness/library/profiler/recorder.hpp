#pragma once

#include <memory>

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// Our own source: a RecordFunction callback, and a log for each thread. `model` must outlive it.
std::unique_ptr<EventSource> make_recorder(const RecordOptions& options, const ModelMap& model);

}  // namespace userbench
