#pragma once

#include <memory>

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// The default source: a RecordFunction callback, with a log per thread. `model` must outlive it.
std::unique_ptr<EventSource> make_recorder(const RecordOptions& options, const ModelMap& model);

}  // namespace userbench
