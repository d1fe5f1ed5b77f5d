#include "engines/libtorch/torch_worker.hpp"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/view_as_real.h>
#include <torch/version.h>
#include <unistd.h>

#include <cstdio>
#include <ranges>

#include "base/errors.hpp"
#include "base/fields.hpp"
#include "base/text.hpp"
#include "engines/libtorch/abilities.hpp"
#include "engines/libtorch/microbenchmarks.hpp"
#include "library/timer/libtorch.hpp"
#include "os/machine/machine.hpp"
#include "os/machine/unbound_thread.hpp"
#include "os/memory/memory.hpp"
#include "os/time/ticks.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

Fields describe_libtorch() {
  Fields fields = describe_loaded_libtorch();
  // The library's own word comes first: it may not be the one whose headers we were built with.
  if (!field<std::string>(fields, "pytorch_version")) fields["pytorch_version"] = TORCH_VERSION;
  fields.insert({{"compiler", USERBENCH_COMPILER}, {"build_type", USERBENCH_BUILD_TYPE}});
  return fields;
}

double ms_since(std::int64_t start_ns) {
  return static_cast<double>(monotonic_ns() - start_ns) / 1e6;
}

OutputSample sample_of(at::Tensor tensor, const OutputsRequest& request) {
  if (tensor.is_complex()) tensor = at::view_as_real(tensor.resolve_conj());
  OutputSample sample{.shape = tensor.sizes().vec()};
  sample.stride = request.stride_for(sample.shape);
  const at::Tensor taken =
      (tensor.is_quantized() ? tensor.dequantize() : tensor.detach().to_dense())
          .flatten()
          .slice(0, 0, std::nullopt, *sample.stride)
          .to(at::kDouble)
          .contiguous();
  const auto* values = taken.const_data_ptr<double>();
  sample.values = {values, values + taken.numel()};
  return sample;
}

/// Returns the one sentence of LibTorch's message that gives the cause.
std::string cause_of(const std::exception& error) {
  constexpr std::size_t kLongest = 400;
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  const std::string message = own == nullptr ? error.what() : own->what_without_backtrace();
  const std::vector<std::string> lines = split(message, '\n');
  if (lines.empty()) return "LibTorch failed without saying why";
  // TorchScript's own traceback is followed by the cause.
  auto line = lines.begin();
  if (message.find("Traceback of TorchScript") != std::string::npos) {
    const auto marked = [](const std::string& text) { return text.ends_with("<--- HERE"); };
    const auto names_error = [](const std::string& text) {
      const std::string kind = text.substr(0, text.find(": "));
      return kind.find(' ') == std::string::npos &&
             (kind.ends_with("Error") || kind.ends_with("Exception"));
    };
    line = std::find_if(std::ranges::find_if(lines | std::views::reverse, marked).base(),
                        lines.end(), names_error);
    if (line == lines.end()) --line;
  }
  std::string cause =
      line->ends_with(':') && line + 1 != lines.end() ? *line + ' ' + line[1] : *line;
  if (cause.size() <= kLongest) return cause;
  return std::string(truncate_to_width(cause.substr(0, cause.find(". ")), kLongest)) +
         "; the rest is in the case's log";
}

/// Leaves LibTorch's whole message in the log, and passes on its cause with any advice.
template <class Work>
void with_plain_errors(const Work& work, const Settings& settings,
                       const std::function<std::string(std::string_view)>& advise = nullptr) {
  const auto out_of_memory = [&] {
    return std::runtime_error("out of memory; " + memory_advice(settings));
  };
  try {
    work();
  } catch (const Unsupported&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw out_of_memory();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    if (std::string_view(error.what()).find("can't allocate memory") != std::string::npos)
      throw out_of_memory();
    const std::string cause = cause_of(error);
    throw std::runtime_error(cause + (advise ? advise(cause) : ""));
  }
}

}  // namespace

Description TorchWorker::describe() {
  Description description{
      .pid = getpid(), .environment = describe_libtorch(), .abilities = libtorch_abilities()};
  description.environment.merge(describe_process());
  return description;
}

Loaded TorchWorker::load(const LoadRequest& request) {
  quit();
  const Scope scope = record("load");
  settings_ = request.settings;
  const cpu_set_t cpus = own_cpus();
  if (const auto threads = request.settings.threads)
    at::set_num_threads(static_cast<int>(*threads));
  at::get_num_threads();  // OpenMP binds this thread when it is first asked anything
  const UnboundThread unbound(cpus);
  const std::int64_t start_ns = monotonic_ns();
  with_plain_errors([&] { workload_ = find_half(halves_->workloads, request)(request); },
                    settings_);
  return {.load_ms = ms_since(start_ns),
          .parameters = workload_->parameter_count(),
          .settings = workload_->found_settings(),
          .notes = workload_->take_notes(),
          .shows_weights = !workload_->trained_weights().empty()};
}

Stepped TorchWorker::step(const StepRequest& request) {
  if (!workload_) throw std::runtime_error("'step' came before 'load'");
  Stepped stepped;
  stepped.steps_ms.reserve(static_cast<std::size_t>(request.count));
  const Usage before = process_usage();
  with_plain_errors(
      [&] {
        for (int i = 0; i < request.count; ++i, ++steps_run_) {
          workload_->prepare_step();
          const Scope scope = record(request.record ? "profiled step" : "step");
          stepped.steps_ms.push_back(request.record ? record_step(request.options)
                                                    : time_step(&Workload::step));
        }
      },
      settings_,
      [&](std::string_view cause) { return steps_run_ == 0 ? workload_->advice(cause) : ""; });
  stepped.usage = process_usage().since(before);
  stepped.series = workload_->take_series();
  stepped.notes = workload_->take_notes();
  if (const std::optional<std::int64_t> peak = peak_resident_bytes())
    stepped.peak_rss_bytes = *peak - (session_ ? session_->bytes() : 0);
  return stepped;
}

double TorchWorker::time_step(void (Workload::*run)()) {
  const std::int64_t start_ns = monotonic_ns();
  ((*workload_).*run)();
  return ms_since(start_ns);
}

double TorchWorker::record_step(const RecordOptions& options) {
  if (!session_) session_.emplace(options, workload_->model_map());
  session_->start(options.memory ? workload_->resident_tensors() : std::vector<at::Tensor>{});
  session_->begin_step(steps_run_);
  const double ms = time_step(options.by_module ? &Workload::step_by_module : &Workload::step);
  session_->stop();
  session_->end_step();
  return ms;
}

Profile TorchWorker::profile(const ProfileRequest& request) {
  if (!session_) throw std::runtime_error("'profile' came before any recorded step");
  const Scope scope = record("profile");
  Profile profile = session_->profile();
  if (profile.memory) {
    const std::int64_t activations = profile.memory->activations;
    profile.memory.emplace(workload_->memory_use()).activations = activations;
  }
  try {
    if (!request.trace.empty()) session_->write_trace(request.trace);
  } catch (const InputError& error) {
    profile.trace_error = error.what();
  }
  session_.reset();
  return profile;
}

Outputs TorchWorker::outputs(const OutputsRequest& request) {
  if (steps_run_ == 0) throw std::runtime_error("'outputs' came before any step");
  return {mapped(workload_->outputs(),
                 [&](const at::Tensor& output) { return sample_of(output, request); })};
}

Outputs TorchWorker::weights(const OutputsRequest& request) {
  if (!workload_) throw std::runtime_error("'weights' came before 'load'");
  Outputs weights;
  for (const auto& [name, tensor] : workload_->trained_weights())
    weights.tensors.emplace_back(sample_of(tensor, request)).name = name;
  return weights;
}

Measured TorchWorker::measure(const LoadRequest& request, const Method& method) {
  Measured measured;
  with_plain_errors([&] { measured = time_microbenchmark(*halves_, request, method); },
                    request.settings);
  return measured;
}

Traffic TorchWorker::answer(const TrafficRequest& request) {
  if (!workload_) throw std::runtime_error("'answer' came before 'load'");
  BatchHandler handle;
  with_plain_errors([&] { handle = workload_->batch_handler(request.definitions); }, settings_);
  if (!handle) return Worker::answer(request);
  return play_traffic(request, [&](int instance, int shape, int count) {
    at::internal::lazy_init_num_threads();
    with_plain_errors([&] { handle(instance, shape, count); }, settings_);
  });
}

Export TorchWorker::export_files(const ExportRequest& request) {
  Export written;
  with_plain_errors([&] { written = find_half(halves_->exporters, request.load)(request); },
                    request.load.settings);
  return written;
}

void TorchWorker::quit() {
  session_.reset();
  workload_.reset();
  steps_run_ = 0;
}

}  // namespace userbench
