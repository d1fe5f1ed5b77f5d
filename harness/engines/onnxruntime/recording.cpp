#include "engines/onnxruntime/recording.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "os/time/ticks.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/kernels.hpp"
#include "trace/profile/key_averages.hpp"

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

ProfiledSession::ProfiledSession(const SessionMaker& maker, const Graph& graph,
                                 KernelModules& kernels, const RecordOptions& options)
    : graph_(graph), kernels_(kernels), options_(options) {
  const ScratchFolder large_files;
  const fs::path optimized = large_files.path() / "optimized.onnx";
  Ort::SessionOptions settings;
  settings.EnableProfiling((folder_.path() / "profile").c_str());
  if (kernels.empty()) {
    settings.SetOptimizedModelFilePath(optimized.c_str());
    settings.AddConfigEntry("session.optimized_model_external_initializers_file_name", "weights");
  }
  session_ = maker.open(std::move(settings));
  if (kernels.empty()) kernels = find_kernel_modules(graph, read_graph(optimized));
}

void ProfiledSession::begin_step(int index) { steps_.push_back({index, monotonic_ns()}); }

Timeline ProfiledSession::read_events() {
  const std::string file = session_.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
  const Json events = parse_json(read_file(file), "ONNX Runtime's profile");
  std::vector<Event> runs;
  for (const Json& event : events)
    if (event.at("name") == "model_run") runs.push_back(span_of(event));
  if (runs.size() < steps_.size())
    throw Failure("ONNX Runtime's profiler ran out of room; profile fewer steps");
  runs.erase(runs.begin(), runs.end() - std::ssize(steps_));

  Timeline timeline{.modules = graph_.modules};
  timeline.local_thread(getpid());
  for (std::size_t step = 0; step < runs.size(); ++step) {
    runs[step].name = timeline.names.intern(fmt::format("{}{}", kStepPrefix, steps_[step].index));
    runs[step].category = Category::kAnnotation;
  }
  timeline.events = runs;
  for (const Json& event : events) {
    const std::string name = event.at("name");
    Event kernel = span_of(event);
    if (!name.ends_with(kKernelEnding) || kernel.start_ns < runs.front().start_ns) continue;
    kernel.name = timeline.names.intern(event.at("args").value("op_name", name));
    if (options_.shapes) kernel.inputs = timeline.inputs.intern(kernel_inputs(event.at("args")));
    const auto covered = kernels_.find(name.substr(0, name.size() - kKernelEnding.size()));
    if (covered != kernels_.end()) assign_kernel(timeline, kernel, covered->second);
    timeline.events.push_back(kernel);
  }
  const std::int64_t shift_ns = steps_.front().start_ns - runs.front().start_ns;
  for (Event& event : timeline.events) {
    event.start_ns += shift_ns;
    event.end_ns += shift_ns;
  }
  attribute(timeline);
  return timeline;
}

Profile ProfiledSession::finish(const ProfileRequest& request) {
  const Timeline timeline = read_events();
  Profile profile = summarize_steps(timeline, options_);
  if (graph_.modules.size() == 0)
    profile.module_note = "The nodes of this file do not say which modules they came from.";
  try {
    if (!request.trace.empty()) write_chrome_trace(timeline, request.trace);
  } catch (const InputError& error) {
    profile.trace_error = error.what();
  }
  return profile;
}

}  // namespace userbench
