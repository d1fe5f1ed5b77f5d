#include "engines/onnxruntime/recording.hpp"

#include "base/errors.hpp"
#include "engines/onnxruntime/onnx_file.hpp"
#include "os/time/ticks.hpp"
#include "trace/chrome/writer.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench {

ProfiledSession::ProfiledSession(const SessionMaker& maker, const Graph& graph, Graph& optimized,
                                 const RecordOptions& options)
    : options_(options) {
  const ScratchFolder large_files;
  const fs::path file = large_files.path() / "optimized.onnx";
  Ort::SessionOptions settings;
  settings.EnableProfiling((folder_.path() / "profile").c_str());
  if (optimized.nodes.empty()) {
    settings.SetOptimizedModelFilePath(file.c_str());
    settings.AddConfigEntry("session.optimized_model_external_initializers_file_name", "weights");
  }
  session_ = maker.open(std::move(settings));
  if (optimized.nodes.empty()) optimized = read_onnx_file(file).graph;
  recording_.graph = graph;
  recording_.optimized = optimized;
}

void ProfiledSession::begin_step(int index) { recording_.steps.push_back({index, monotonic_ns()}); }

Profile ProfiledSession::finish(const ProfileRequest& request) {
  recording_.file = session_.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get();
  const Timeline timeline = read_onnx_recording(std::move(recording_), options_.shapes);
  Profile profile = summarize_steps(timeline, options_);
  if (timeline.modules.size() == 0) profile.module_note = kOnnxHidesModules;
  try {
    if (!request.trace.empty()) write_chrome_trace(timeline, request.trace);
  } catch (const InputError& error) {
    profile.trace_error = error.what();
  }
  return profile;
}

}  // namespace userbench
