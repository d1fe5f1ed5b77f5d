#pragma once

#include <memory>

#include "profile/record_options.hpp"
#include "torch/event_source.hpp"
#include "torch/model_map.hpp"

namespace userbench {

/// Our own source: a RecordFunction callback, and a log for each thread. `model` must outlive it.
std::unique_ptr<EventSource> make_recorder(const RecordOptions& options, const ModelMap& model);

}  // namespace userbench
