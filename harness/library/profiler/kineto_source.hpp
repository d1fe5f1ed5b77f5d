#pragma once

#include <memory>

#include "library/profiler/event_source.hpp"
#include "library/profiler/model_map.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {

/// A source that uses LibTorch's own profiler, as a second opinion. It yields its events only when
/// stopped. `model` must outlive it.
std::unique_ptr<EventSource> make_kineto_source(const RecordOptions& options,
                                                const ModelMap& model);

}  // namespace userbench
