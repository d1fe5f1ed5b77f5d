#include "trace/onnx/onnx_recording.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "os/files/files.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/kernels.hpp"
#include "trace/onnx/kernel_modules.hpp"

namespace userbench {
namespace {

constexpr std::string_view kKernelEnding = "_kernel_time";

Event span_of(const Json& event) {
  const std::int64_t start_ns = event.at("ts").get<std::int64_t>() * 1000;
  return {.start_ns = start_ns, .end_ns = start_ns + (event.at("dur").get<std::int64_t>() * 1000)};
}

/// Each input is written as {"float": [1, 8]}.
Inputs kernel_inputs(const Json& arguments) {
  Inputs inputs;
  for (const Json& input : arguments.value("input_type_shape", Json::array())) {
    for (const auto& [type, sizes] : input.items()) inputs.push_back({sizes, type});
  }
  return inputs;
}

}  // namespace

Timeline read_onnx_recording(OnnxRecording recording, bool with_shapes) {
  const std::vector<OnnxRecording::Step>& steps = recording.steps;
  const Json events = parse_json(read_file(recording.file), "ONNX Runtime's profile");
  std::vector<Event> runs;
  for (const Json& event : events)
    if (event.at("name") == "model_run") runs.push_back(span_of(event));
  if (steps.empty() || runs.size() < steps.size())
    throw Failure("ONNX Runtime's profiler ran out of room; profile fewer steps");
  runs.erase(runs.begin(), runs.end() - std::ssize(steps));

  Timeline timeline{.modules = find_node_modules(recording.graph)};
  const KernelModules kernels = find_kernel_modules(recording.graph, recording.optimized);
  timeline.local_thread(getpid());
  for (std::size_t step = 0; step < runs.size(); ++step) {
    runs[step].name = timeline.names.intern(fmt::format("{}{}", kStepPrefix, steps[step].index));
    runs[step].category = Category::kAnnotation;
  }
  timeline.events = runs;
  for (const Json& event : events) {
    const std::string name = event.at("name");
    Event kernel = span_of(event);
    if (!name.ends_with(kKernelEnding) || kernel.start_ns < runs.front().start_ns) continue;
    kernel.name = timeline.names.intern(event.at("args").value("op_name", name));
    if (with_shapes) kernel.inputs = timeline.inputs.intern(kernel_inputs(event.at("args")));
    const auto covered = kernels.find(name.substr(0, name.size() - kKernelEnding.size()));
    if (covered != kernels.end()) assign_kernel(timeline, kernel, covered->second);
    timeline.events.push_back(kernel);
  }
  const std::int64_t shift_ns = steps.front().start_ns - runs.front().start_ns;
  for (Event& event : timeline.events) {
    event.start_ns += shift_ns;
    event.end_ns += shift_ns;
  }
  attribute(timeline);
  return timeline;
}

}  // namespace userbench
