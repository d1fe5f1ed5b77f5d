#include "studies/tune/knobs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "models/spec/definition_json.hpp"
#include "run/options/run_options.hpp"
#include "userbenchmark/cpu/launches.hpp"

namespace userbench::cpu {
namespace {

std::string preload_advice(const std::string& allocator) {
  try {
    Variables variables = allocator_variables(allocator, {});
    std::string advice = "start the program with";
    for (const char* name : {"LD_PRELOAD", "MALLOC_CONF"}) {
      if (variables.contains(name)) advice += fmt::format(" {}={}", name, variables[name]);
    }
    return advice;
  } catch (const InputError&) {
    return {};  // the attempt will say that it is not installed
  }
}

Knob allocator_knob() {
  Knob knob{"allocator",
            {{"--allocator pool",
              "userbench::use_pool_allocator(); first in main, from <userbench/pool_allocator.hpp>",
              fmt::format("torch.ops.load_library({:?}) before loading the model",
                          pool_library().string())}}};
  for (const std::string name : {"tcmalloc", "jemalloc"})
    knob.choices.push_back({"--allocator " + name, preload_advice(name), preload_advice(name)});
  return knob;
}

Knob layout_knob() {
  return {"channels_last",
          {{"--channels-last",
            "t.set_data(t.contiguous(torch::MemoryFormat::ChannelsLast)) for each 4-D weight and "
            "input",
            "model.to(memory_format=torch.channels_last), and the same for each 4-D input"}}};
}

Knob precision_knob() {
  return {"precision",
          {{"--precision bf16", "model->to(torch::kBFloat16), and the same for each float input",
            "model.to(torch.bfloat16), and the same for each float input"},
           {"--precision amp", "at::autocast::set_autocast_enabled(at::kCPU, true) around forward",
            R"(with torch.autocast("cpu"): around forward)"}}};
}

Knob backend_knob(bool trains) {
  Knob knob{"backend",
            {{"--backend torchscript --no-ofi", "torch::jit::load() the module traced in Python",
              "torch.jit.trace(model, inputs)"}}};
  if (trains) return knob;
  knob.choices.insert(
      knob.choices.begin(),
      {{"--backend torchscript", "torch::jit::optimize_for_inference(module)",
        "torch.jit.optimize_for_inference(torch.jit.trace(model, inputs))"},
       {"--backend torchscript --fuser fuser3",
        "torch::jit::RegisterLlgaFuseGraph::setEnabled(true); torch::jit::freeze(module)",
        "torch.jit.enable_onednn_fusion(True); torch.jit.freeze(torch.jit.trace(model, inputs))"}});
  return knob;
}

Knob grad_mode_knob() {
  return {"inference_mode",
          {{"--inference-mode", "c10::InferenceMode guard; around forward",
            "with torch.inference_mode(): around forward"}}};
}

Knob threads_knob(std::int64_t threads) {
  Knob knob{"threads"};
  for (std::int64_t fewer = threads / 2; fewer >= 1; fewer /= 2) {
    knob.choices.push_back({fmt::format("--threads {}", fewer),
                            fmt::format("at::set_num_threads({})", fewer),
                            fmt::format("torch.set_num_threads({})", fewer)});
  }
  return knob;
}

/// The smallest come first, as they tend to give the most throughput.
Knob instances_knob(std::int64_t threads, bool are_threads_fixed) {
  Knob knob{"instances"};
  const auto add = [&](std::int64_t each, const std::string& count) {
    const std::string layout = fmt::format("{}--ncores-per-instance {}", count, each);
    knob.choices.insert(
        knob.choices.begin(),
        {fmt::format("--launcher-args='{}'", layout),
         fmt::format("run a copy on each {}, with taskset and at::set_num_threads({})",
                     format_count(static_cast<std::size_t>(each), "core"), each),
         fmt::format("python -m torch.backends.xeon.run_cpu {} script.py", layout)});
  };
  if (are_threads_fixed) {
    add(threads, "");
    return knob;
  }
  for (std::int64_t each = threads / 2; each >= 1; each /= 2)
    add(each, fmt::format("--ninstances {} ", threads / each));
  return knob;
}

/// The shapes of saved inputs, and of a Python model's, are known only to the worker.
bool may_take_images(const ModelDefinition& model) {
  return model.inputs.empty() || std::ranges::any_of(model.inputs, [](const InputSpec& input) {
           return input.shape.size() == 4 || !input.file.empty();
         });
}

}  // namespace

std::vector<Knob> knobs_for(const PlannedCase& stock, const Options& options,
                            TuningLicence licence) {
  const Fields& settings = stock.load.settings;
  const ModelDefinition model = parse_definition(stock.load.definition);
  const bool trains = field<std::string>(settings, "test") == "train";
  const bool can_restyle =
      format_of(model.file).value_or(ModelFormat::kScript) == ModelFormat::kScript;

  std::vector<Knob> knobs;
  if (!launchers_allocator(options)) knobs.push_back(allocator_knob());
  if (can_restyle && may_take_images(model)) knobs.push_back(layout_knob());
  if (can_restyle && licence.lower_precision) knobs.push_back(precision_knob());
  if (can_restyle) knobs.push_back(backend_knob(trains));
  if (!trains) knobs.push_back(grad_mode_knob());
  const std::int64_t threads = field<std::int64_t>(settings, "threads").value_or(1);
  const Variables variables = worker_variables(options);
  const bool are_threads_fixed = options.find("threads") != nullptr ||
                                 variables.contains("OMP_NUM_THREADS") ||
                                 variables.contains("MKL_NUM_THREADS");
  if (licence.several_instances) {
    knobs.push_back(instances_knob(threads, are_threads_fixed));
  } else if (!are_threads_fixed && !settings.contains("instances")) {
    knobs.push_back(threads_knob(threads));
  }
  std::erase_if(knobs, [&](const Knob& knob) {
    const bool has_default = knob.name == "threads" || knob.name == "precision";
    return options.find(knob.name) != nullptr || (!has_default && settings.contains(knob.name));
  });
  return knobs;
}

}  // namespace userbench::cpu
