#include "engines/onnxruntime/onnx_worker.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "engines/onnxruntime/abilities.hpp"
#include "engines/onnxruntime/elements.hpp"
#include "engines/onnxruntime/inputs.hpp"
#include "engines/onnxruntime/onnx_file.hpp"
#include "engines/onnxruntime/recording.hpp"
#include "os/machine/machine.hpp"
#include "os/memory/memory.hpp"
#include "os/time/clock.hpp"

namespace userbench {
namespace {

OutputSample sample_of(const Ort::Value& tensor, const ElementType& type,
                       const OutputsRequest& request) {
  const Ort::TensorTypeAndShapeInfo info = tensor.GetTensorTypeAndShapeInfo();
  const std::size_t count = info.GetElementCount();
  OutputSample sample{info.GetShape()};
  const auto stride =
      static_cast<std::size_t>(sample.stride.emplace(request.stride_for(sample.shape)));
  for (std::size_t index = 0; index < count; index += stride)
    sample.values.push_back(type.read(tensor.GetTensorRawData(), index));
  return sample;
}

/// ONNX Runtime's messages run over several lines, and say little of what to do.
[[noreturn]] void throw_plainly(const std::exception& error, const Settings& settings,
                                bool is_first_step) {
  const std::string cause = join(split(error.what(), '\n'), " ");
  if (cause.find("bad_alloc") != std::string::npos ||
      cause.find("Failed to allocate") != std::string::npos)
    throw Failure("out of memory; {}", memory_advice(settings));
  throw Failure("ONNX Runtime: {}{}", cause,
                is_first_step ? " (this was its first step, so check the inputs' shapes, dtypes "
                                "and ranges, which --input and --dim set)"
                              : "");
}

class OnnxWorker : public Worker {
 public:
  Description describe() override {
    Fields environment = describe_process();
    environment["onnxruntime_version"] = Ort::GetVersionString();
    return {.pid = getpid(), .environment = environment, .abilities = onnxruntime_abilities()};
  }

  Loaded load(const LoadRequest& request) override {
    settings_ = request.settings;
    const ModelDefinition definition = parse_definition(request.definition);
    if (format_of(definition.file) != ModelFormat::kOnnx)
      throw Unsupported("this worker runs only ONNX files");
    if (settings_.trains()) throw Unsupported("an ONNX file cannot train");
    file_ = read_onnx_file(definition.file);
    if (!settings_.precision.empty() && settings_.precision != file_.precision)
      throw Unsupported(fmt::format("the file is in {}, and has no {} form", file_.precision,
                                    settings_.precision));
    const Clock::time_point start = Clock::now();
    try {
      maker_ = std::make_unique<SessionMaker>(definition,
                                              static_cast<int>(settings_.threads.value_or(1)));
      session_ = maker_->open();
      inputs_ = make_graph_inputs(session_, definition, settings_.batch_size);
    } catch (const Ort::Exception& error) {
      throw_plainly(error, settings_, false);
    }
    maker_->bind_calling_thread();
    output_names_ = session_.GetOutputNames();
    input_pointers_ = mapped(inputs_.names, &std::string::c_str);
    output_pointers_ = mapped(output_names_, &std::string::c_str);
    Loaded loaded{seconds_since(start) * 1e3, file_.parameters, inputs_.settings};
    loaded.settings["precision"] = file_.precision;
    loaded.sources.files = {file_.external_files.begin(), file_.external_files.end()};
    return loaded;
  }

  Stepped step(const StepRequest& request) override try {
    if (!maker_) throw std::runtime_error("'step' came before 'load'");
    if (request.record && !profiled_) start_recording(request.options);
    Stepped stepped;
    stepped.steps_ms.reserve(static_cast<std::size_t>(request.count));
    const Usage before = process_usage();
    for (int i = 0; i < request.count; ++i, ++steps_run_) {
      if (request.record) profiled_->begin_step(steps_run_);
      stepped.steps_ms.push_back(time_run(request.record ? profiled_->session() : session_));
    }
    stepped.usage = process_usage().since(before);
    // The second session's memory cannot be told from the model's afterwards.
    if (optimized_.nodes.empty()) stepped.peak_rss_bytes = peak_resident_bytes();
    return stepped;
  } catch (const Ort::Exception& error) {
    throw_plainly(error, settings_, steps_run_ == 0);
  }

  Profile profile(const ProfileRequest& request) override {
    if (!profiled_) throw std::runtime_error("'profile' came before any recorded step");
    return std::exchange(profiled_, nullptr)->finish(request);
  }

  Outputs outputs(const OutputsRequest& request) override {
    if (steps_run_ == 0) throw std::runtime_error("'outputs' came before any step");
    Outputs outputs;
    for (const Ort::Value& output : outputs_) {
      if (!output.HasValue() || !output.IsTensor()) continue;
      if (const ElementType* type =
              find_element_type(output.GetTensorTypeAndShapeInfo().GetElementType()))
        outputs.tensors.push_back(sample_of(output, *type, request));
    }
    return outputs;
  }

  Traffic answer(const TrafficRequest& request) override {
    if (!maker_) throw std::runtime_error("'answer' came before 'load'");
    // A session has one pool of threads, so each instance needs its own.
    while (std::ssize(other_sessions_) + 1 < request.instances)
      other_sessions_.push_back(maker_->open());
    const auto other_shapes = mapped(request.definitions, [&](const std::string& text) {
      return make_graph_inputs(session_, parse_definition(text), settings_.batch_size).values;
    });
    return play_traffic(request, [&](int instance, int shape, int count) {
      Ort::Session& session =
          instance == 0 ? session_ : other_sessions_[static_cast<std::size_t>(instance) - 1];
      const std::vector<Ort::Value>& one =
          shape == 0 ? inputs_.values : other_shapes[static_cast<std::size_t>(shape) - 1];
      count == 1 ? run(session, one) : run(session, batched(one, count, settings_.batch_size));
    });
  }

  void quit() override {}

 private:
  std::vector<Ort::Value> run(Ort::Session& session, const std::vector<Ort::Value>& inputs) const {
    return session.Run(run_options_, input_pointers_.data(), inputs.data(), input_pointers_.size(),
                       output_pointers_.data(), output_pointers_.size());
  }

  double time_run(Ort::Session& session) {
    const Clock::time_point start = Clock::now();
    outputs_.clear();
    outputs_ = run(session, inputs_.values);
    return seconds_since(start) * 1e3;
  }

  /// A session plans its memory in its first run, and has allocated it after its second.
  void start_recording(const RecordOptions& options) {
    profiled_ = std::make_unique<ProfiledSession>(*maker_, file_.graph, optimized_, options);
    for (int run = 0; run < std::min(steps_run_, 2); ++run) time_run(profiled_->session());
  }

  Settings settings_;
  OnnxFile file_;
  Graph optimized_;
  std::unique_ptr<SessionMaker> maker_;
  Ort::Session session_{nullptr};
  std::vector<Ort::Session> other_sessions_;
  std::unique_ptr<ProfiledSession> profiled_;
  Ort::RunOptions run_options_{nullptr};
  GraphInputs inputs_;
  std::vector<std::string> output_names_;
  std::vector<const char*> input_pointers_;
  std::vector<const char*> output_pointers_;
  std::vector<Ort::Value> outputs_;
  int steps_run_ = 0;
};

}  // namespace

std::unique_ptr<Worker> make_onnx_worker() { return std::make_unique<OnnxWorker>(); }

}  // namespace userbench
