#include "library/profiler/kineto_source.hpp"

#include <torch/csrc/autograd/profiler_kineto.h>

#include <cstdlib>

#include "library/profiler/allocation_watch.hpp"
#include "library/profiler/module_finder.hpp"
#include "library/profiler/packed_inputs.hpp"
#include "os/time/ticks.hpp"
#include "userbench/module_scope.hpp"

namespace userbench {
namespace {

namespace kineto = torch::autograd::profiler;

Inputs inputs_of(const kineto::KinetoEvent& event) {
  const auto values = event.concreteInputs();
  Inputs inputs = unpack_inputs(pack_inputs(
      c10::ArrayRef<const c10::IValue>(values.data(), values.size()), /*with_values=*/true));
  inputs.resize(event.shapes().size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].sizes = event.shapes()[i];
    if (i < event.dtypes().size()) inputs[i].type = event.dtypes()[i];
  }
  return inputs;
}

class KinetoSource : public EventSource {
 public:
  KinetoSource(const RecordOptions& options, const ModelMap& model)
      : options_(options), model_(model), finder_(model.modules), room_(options.max_events) {
    setenv("KINETO_LOG_LEVEL", "6", /*overwrite=*/0);  // this level silences all of Kineto's log
  }

  ~KinetoSource() override {
    if (is_recording_) kineto::disableProfiler();
  }

  void start(const std::vector<at::Tensor>& resident) override {
    namespace impl = torch::profiler::impl;
    if (impl::profilerEnabled()) throw std::logic_error("another profiler is recording");
    impl::ProfilerConfig config(impl::ProfilerState::KINETO);
    config.report_input_shapes = options_.shapes || options_.flops;
    config.profile_memory = options_.memory;
    config.with_stack = options_.stack_depth > 0;
    config.with_modules = model_.is_scripted;
    config.experimental_config.verbose = config.with_stack || config.with_modules;
    // Kineto sees allocations only when it profiles a single thread.
    config.experimental_config.profile_all_threads = !options_.memory;
    if (options_.memory) live_bytes_ = resident_bytes_ = unwatched_bytes(resident);
    kineto::prepareProfiler(config, {impl::ActivityType::CPU});
    kineto::enableProfiler(config, {impl::ActivityType::CPU});
    is_recording_ = true;
  }

  void stop() override {
    if (!std::exchange(is_recording_, false)) return;
    const std::unique_ptr<kineto::ProfilerResult> result = kineto::disableProfiler();
    for (const kineto::KinetoEvent& event : result->events()) {
      if (event.isHiddenEvent()) continue;
      // A total below the resident tensors' would come from freeing an earlier recording's memory.
      if (options_.memory && event.name() == "[memory]")
        live_bytes_ = std::max(resident_bytes_, live_bytes_ + event.nBytes());
      if (event.isAsync() || room_-- <= 0) {
        ++dropped_;
      } else {
        held_.emplace_back(event, live_bytes_);
      }
    }
  }

  void drain(Timeline& timeline) override {
    for (const auto& [event, live_bytes] : held_) add(event, live_bytes, timeline);
    held_.clear();
    timeline.dropped_events += std::exchange(dropped_, 0);
  }

  void renew_cap() override { room_ = options_.max_events; }
  [[nodiscard]] std::int64_t held_events() const override { return std::ssize(held_); }
  [[nodiscard]] std::int64_t held_bytes() const override { return 0; }
  [[nodiscard]] Findings findings() const override { return findings_; }

 private:
  void add(const kineto::KinetoEvent& source, std::int64_t live_bytes, Timeline& timeline) {
    const auto kind = static_cast<at::RecordScope>(source.scope());
    Event event{.start_ns = static_cast<std::int64_t>(source.startNs()) - clock_offset_ns_,
                .end_ns = static_cast<std::int64_t>(source.endNs()) - clock_offset_ns_,
                .sequence = source.sequenceNr(),
                .thread = timeline.local_thread(static_cast<int>(source.deviceResourceId())),
                .category = kind == at::RecordScope::USER_SCOPE ? Category::kAnnotation
                                                                : Category::kOperator};
    if (source.name() == "[memory]") {
      timeline.allocations.push_back({event.start_ns, source.nBytes(), live_bytes, event.thread});
      return;
    }
    event.name = timeline.names.intern(source.name());
    if (source.hasShapes() && kind != at::RecordScope::LITE_INTERPRETER)
      event.inputs = timeline.inputs.intern(inputs_of(source));
    if (kind == ModuleScope::kKind) {
      event.category = Category::kModule;
      event.module = model_.owner_at(source.debugHandle());
      findings_.has_module_scopes = true;
    } else if (model_.is_scripted) {
      locate(source, event, timeline);
    }
    timeline.events.push_back(event);
  }

  void locate(const kineto::KinetoEvent& source, Event& event, Timeline& timeline) {
    const bool is_lite = model_.frames_of_handle && source.debugHandle() >= 0;
    const ScriptFrames frames = is_lite ? model_.frames_of_handle(source.debugHandle())
                                        : parse_hierarchy(source.moduleHierarchy().vec());
    event.module = finder_.find(frames, kNoId);
    findings_.has_guessed_modules = finder_.has_guessed();
    if (options_.stack_depth > 0 && !frames.empty())
      event.stack = timeline.stacks.intern(script_stack(frames, options_.stack_depth));
  }

  RecordOptions options_;
  const ModelMap& model_;
  ScriptModuleFinder finder_;
  bool is_recording_ = false;
  std::int64_t room_;
  std::int64_t dropped_ = 0;
  std::int64_t clock_offset_ns_ = boot_unix_time_ns();
  std::int64_t resident_bytes_ = 0;
  std::int64_t live_bytes_ = 0;
  /// Each event is held with the number of bytes that were live after it.
  std::vector<std::pair<kineto::KinetoEvent, std::int64_t>> held_;
  Findings findings_;
};

}  // namespace

std::unique_ptr<EventSource> make_kineto_source(const RecordOptions& options,
                                                const ModelMap& model) {
  return std::make_unique<KinetoSource>(options, model);
}

}  // namespace userbench
