#include "studies/tune/space.hpp"

#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/memory/allocators.hpp"
#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/planning/resolver.hpp"
#include "run/steps/outputs.hpp"

namespace userbench {
namespace {

std::string preload_advice(const std::string& allocator) {
  try {
    Variables variables = allocator_variables(allocator, {});
    std::string advice = "start the program with";
    for (const char* name : {"LD_PRELOAD", "MALLOC_CONF"})
      if (variables.contains(name)) advice += fmt::format(" {}={}", name, variables[name]);
    return advice;
  } catch (const InputError&) {
    return {};  // the attempt will say that it is not installed
  }
}

Knob allocator_knob() {
  Knob knob{"allocator"};
  const auto add = [&](const std::string& name, const std::string& cpp, const std::string& python) {
    knob.choices.push_back({"--allocator " + name, cpp, python,
                            [name](CaseSpec& spec) { spec.settings.allocator = name; }});
  };
  if (InstalledEngines::here().libtorch) {
    add(kPoolAllocator,
        "userbench::use_pool_allocator(); first in main, from <userbench/pool_allocator.hpp>",
        fmt::format("torch.ops.load_library({:?}) before loading the model",
                    pool_library().string()));
  }
  for (const char* name : {"tcmalloc", "jemalloc"})
    add(name, preload_advice(name), preload_advice(name));
  return knob;
}

Knob threads_knob(int threads) {
  Knob knob{"threads"};
  for (int fewer = threads / 2; fewer >= 1; fewer /= 2) {
    knob.choices.push_back({fmt::format("--threads {}", fewer),
                            fmt::format("at::set_num_threads({})", fewer),
                            fmt::format("torch.set_num_threads({})", fewer),
                            [fewer](CaseSpec& spec) { spec.settings.threads = fewer; }});
  }
  return knob;
}

/// The smallest instances come first, as they tend to give the most throughput.
Knob instances_knob(int threads, bool are_threads_fixed) {
  Knob knob{"instances"};
  const auto add = [&](std::optional<int> count, int each) {
    const FlagList flags = instance_flags(count, each);
    knob.choices.insert(
        knob.choices.begin(),
        {shell_text(flags),
         fmt::format("run a copy on each {}, with taskset and at::set_num_threads({})",
                     format_count(static_cast<std::size_t>(each), "core"), each),
         fmt::format("python -m torch.backends.xeon.run_cpu {} script.py", *flags.front().value),
         [=](CaseSpec& spec) { split_into_instances(spec, count, each); }});
  };
  if (are_threads_fixed) {
    add(std::nullopt, threads);
  } else {
    for (int each = threads / 2; each >= 1; each /= 2) add(threads / each, each);
  }
  return knob;
}

/// Only the worker knows the shapes of saved inputs, and of a Python model's.
bool may_take_images(const ModelDefinition& model) {
  return model.inputs.empty() || std::ranges::any_of(model.inputs, [](const InputSpec& input) {
           return input.shape.size() == 4 || !input.file.empty() || !input.items.empty();
         });
}

/// A built-in model has the tweaks of its Python version too.
std::vector<Tweak> tweaks_for(const CaseSpec& baseline) {
  std::vector<Tweak> tweaks = baseline.engine.abilities().tweaks;
  if (!has_python_code(baseline)) return tweaks;
  for (const Tweak& tweak : baseline.engine.bundled(Engine::Kind::kPython).abilities().tweaks)
    if (!has_item(tweaks, tweak.settings, &Tweak::settings)) tweaks.push_back(tweak);
  return tweaks;
}

void add_engine_knobs(std::vector<Knob>& knobs, const CaseSpec& baseline, TuningLicence licence) {
  for (const Tweak& tweak : tweaks_for(baseline)) {
    const Settings changes = Settings::from_saved(tweak.settings);
    const Choice choice{
        shell_text(variant_flags(changes)), tweak.cpp, tweak.python,
        [tweak](CaseSpec& spec) { spec.settings = spec.settings.with(tweak.settings); },
        tweak.least_s};
    CaseSpec changed = baseline;
    choice.apply(changed);
    if (resolve(changed).refusal || (changed.settings.trains() && !tweak.for_training) ||
        (!changes.precision.empty() && !licence.lower_precision) ||
        (changes.channels_last && !may_take_images(*baseline.subject.model)))
      continue;
    const auto known = std::ranges::find(knobs, tweak.knob, &Knob::name);
    (known == knobs.end() ? knobs.emplace_back(tweak.knob) : *known).choices.push_back(choice);
  }
}

}  // namespace

CaseSpec TuningSpace::candidate(const std::vector<Choice>& choices) const try {
  CaseSpec spec = baseline;
  for (const Choice& choice : choices) choice.apply(spec);
  spec = resolve(std::move(spec));
  require_runnable(spec);
  return spec;
} catch (const InputError& error) {
  throw Unsupported(error.what());
}

double TuningSpace::tolerance_for(const Settings& candidate) const {
  return tolerance.value_or(rounding_tolerance(candidate));
}

std::vector<Knob> knobs_for(const CaseSpec& baseline, const Options& options,
                            TuningLicence licence) {
  std::vector<Knob> knobs;
  const bool is_on_gpu = baseline.settings.is_on_gpu();
  if (!launchers_allocator(options) && !is_on_gpu) knobs.push_back(allocator_knob());
  if (baseline.subject.model) add_engine_knobs(knobs, baseline, licence);
  const auto threads =
      static_cast<int>(baseline.settings.threads.value_or(read_cpu_limits().usable_threads()));
  const Variables& variables = baseline.engine.variables;
  const bool are_threads_fixed = options.find("threads") != nullptr ||
                                 variables.contains("OMP_NUM_THREADS") ||
                                 variables.contains("MKL_NUM_THREADS");
  if (!baseline.settings.instances && !is_on_gpu &&
      (licence.several_instances || !are_threads_fixed))
    knobs.push_back(licence.several_instances ? instances_knob(threads, are_threads_fixed)
                                              : threads_knob(threads));
  std::erase_if(knobs, [&](const Knob& knob) { return options.find(knob.name) != nullptr; });
  return knobs;
}

std::vector<Choice> keeping_worst_layers(const Choice& choice,
                                         const std::vector<LayerError>& layers, double share) {
  // The layers' errors are independent, so their squares add up.
  const std::vector<double> squares =
      mapped(layers, [](const LayerError& layer) { return std::pow(layer.error.value_or(0), 2); });
  double left = std::reduce(squares.begin(), squares.end());
  const double allowed = share * share * left;
  std::size_t count = 0;
  while (count + 1 < layers.size() && (count == 0 || left > allowed)) left -= squares[count++];

  std::vector<Choice> forms;
  for (; count > 0 && count < layers.size(); count += 1 + (count / 2)) {
    const std::string kept =
        join(mapped(layers | std::views::take(count), &LayerError::module), ",");
    Choice& form = forms.emplace_back(choice);
    form.flags += ' ' + shell_text(variant_flags(Settings::from_saved({{kKeptLayers, kept}})));
    form.python += ", leaving out the layers that --keep-fp32 names";
    form.apply = [apply = choice.apply, kept](CaseSpec& spec) {
      apply(spec);
      spec.settings.others[kKeptLayers] = kept;
    };
  }
  return forms;
}

std::string flags_of(const std::vector<Choice>& choices) {
  return join(mapped(choices, &Choice::flags), " ");
}

}  // namespace userbench
