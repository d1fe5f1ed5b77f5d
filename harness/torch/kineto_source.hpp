#pragma once

#include <memory>

#include "profile/record_options.hpp"
#include "torch/event_source.hpp"
#include "torch/model_map.hpp"

namespace userbench {

/// LibTorch's own profiler, as a second opinion. It yields its events only when stopped. `model`
/// must outlive it.
std::unique_ptr<EventSource> make_kineto_source(const RecordOptions& options,
                                                const ModelMap& model);

}  // namespace userbench
