
#include "userbenchmark/suite.hpp"

#include <fmt/ranges.h>

#include "models/spec/pretrained.hpp"
#include "models/spec/safetensors.hpp"
#include "run/options/profile_options.hpp"
#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/plan.hpp"
#include "run/steps/step_driver.hpp"
#include "userbenchmark/cpu/accuracy.hpp"
#include "userbenchmark/cpu/derived.hpp"
#include "userbenchmark/cpu/engine_choice.hpp"
#include "userbenchmark/cpu/matrix.hpp"
#include "userbenchmark/cpu/model_choice.hpp"
#include "userbenchmark/cpu/torchbench_flags.hpp"

namespace userbench::cpu {
namespace {

class CpuDriver : public StepDriver {
 public:
  void check(const CaseRun& run) override {
    if (!run.spec.reference) return;
    run.observe("checking accuracy", 0);
    check_accuracy(run);
  }
};

/// Throws an InputError for an input that no machine could hold. Whether this one can is for the
/// worker to find out, so that the other cases still run.
void require_possible_inputs(const ModelDefinition& sized, std::int64_t batch_size,
                             const std::string& case_id) {
  constexpr double kMostElements = 1e13;
  for_each_input(sized.inputs, [&](const InputSpec& input) {
    Sizes shape = input.shape;
    std::ranges::replace(shape, kBatchDimension, batch_size);
    double elements = 1;
    for (const std::int64_t size : shape) elements *= static_cast<double>(size);
    if (elements <= kMostElements) return;
    throw InputError("{}: an input of {} has more than {:g} elements, the limit; use smaller sizes",
                     case_id, fmt::join(shape, "x"), kMostElements);
  });
}

Subject subject_of(const ChosenModel& model, const Settings& settings, const Options& options) {
  const Fields sizes = settings.saved();
  Subject subject{
      .name = model.config.name, .flags = model.flags, .model = model.config.sized_by(sizes)};
  for (const auto& [name, defaults] : model.config.dimensions) {
    if (sizes.contains(name) && sizes.at(name) != Scalar(defaults.at(settings.test)))
      subject.details.push_back({"--dim", fmt::format("{}={}", name, to_text(sizes.at(name)))});
  }
  if (const Value* weights = options.find("weights")) {
    if (!subject.model->file.empty()) weights->fail("is not for a model file, which has its own");
    const bool is_folder = fs::is_directory(weights->as_path());
    subject.model->weights =
        is_folder ? fs::canonical(weights->as_path()) : weights->as_existing_file();
    if (is_folder && subject.model->is_built_in()) adopt_pretrained_sizes(*subject.model, *weights);
    if (is_folder) safetensors_in(weights->as_path());
    subject.details.push_back({"--weights", weights->as_path()});
  }
  for (const Value& plugin : options.all("plugin")) {
    subject.model->plugins.push_back(plugin.as_existing_file());
    subject.details.push_back({"--plugin", plugin.as_path()});
  }
  if (const auto engine = options.text("engine")) subject.details.push_back({"--engine", engine});
  return subject;
}

/// Throws an InputError if the case cannot run. Among the combinations that lists give, such a case
/// is only unsupported, so that the others still run.
void refuse_conflicts(CaseSpec& spec, const Options& options) try {
  const std::optional<Conflict> conflict = find_conflict(spec);
  if (conflict) {
    const Value* blamed = options.find(conflict->setting);
    (blamed == nullptr ? Value{.origin = conflict->setting} : *blamed).fail(conflict->reason);
  }
  if (spec.engine.worker.empty() && spec.settings.backend.empty() &&
      spec.engine.kind == Engine::Kind::kOnnxRuntime)
    options.find("backend")->fail("only onnxruntime can run an ONNX file");
  require_recordable(spec.profiling, spec.runner());
} catch (const InputError& error) {
  if (!options.is_listed("backend") && !options.is_listed("precision")) throw;
  spec.refusal = error.what();
}

void add_cases(std::vector<CaseSpec>& cases, CaseSpec common, const ChosenModel& model,
               const Options& given) {
  const ModelDefinition& definition = model.config.definition;
  const Options options = with_implied_backend(given, definition);
  const double patience_s = common.engine.patience_s;
  common.engine = loading_engine(options, definition.file, model.is_python);
  common.engine.patience_s = patience_s;
  const bool has_own_precision = (model.is_python || !definition.file.empty()) &&
                                 has_item(common.engine.abilities().completes, "precision");
  for (const CaseSpec& placed : read_placements(common, options)) {
    for (const Settings& settings : settings_matrix(model.config, options, placed)) {
      CaseSpec spec = placed;
      spec.settings = settings;
      if (settings.precision.empty() && !has_own_precision)
        spec.settings.precision = kFullPrecision;
      spec.subject = subject_of(model, settings, options);
      spec.subject.has_own_precision = has_own_precision;
      settle_engine(spec);
      refuse_conflicts(spec, options);
      if (spec.refusal.empty()) check_engine(spec, options, model.is_python);
      require_possible_inputs(*spec.subject.model, settings.batch_size.value_or(1), spec.id());
      spec.reference = read_reference(options);
      cases.push_back(std::move(spec));
    }
  }
}

/// Checks the settings of a model that may not be chosen, and so has not been read.
void check_own_settings(const std::string& suite, const Value& model, const Options& options) {
  const bool is_file = format_of(model.text).has_value();
  const bool is_python = names_python_model(model.text, options);
  CaseSpec placed = read_placements({.suite = suite}, options).front();
  placed.engine = loading_engine(options, is_file ? model.text : "", is_python);
  if (!is_file && !is_python) placed.subject.model = {.architecture = "any"};
  for (const Settings& settings : settings_matrix({}, options, placed)) {
    CaseSpec spec = placed;
    spec.settings = settings;
    settle_engine(spec);
    if (!is_file) refuse_conflicts(spec, options);
  }
}

/// Returns the model's options in each subgroup of the file, or just once if it has none.
std::vector<Options> subgroups_of(const ChosenModel& model, const SuiteFile& file,
                                  const Options& flags) {
  std::vector<Options> subgroups = file.subgroups.empty() ? std::vector{Options{}} : file.subgroups;
  for (Options& subgroup : subgroups)
    subgroup =
        file.options.overridden_by(subgroup).overridden_by(model.options).overridden_by(flags);
  return subgroups;
}

void require_plannable_models(const std::vector<ChosenModel>& models, const SuiteFile& file,
                              const Options& flags, Problems& problems) {
  require_plannable(static_cast<double>(models.size() * file.subgroups.size()));
  double cases = 0;
  double listed_steps = 0;
  for (const ChosenModel& model : models) {
    for (const Options& subgroup : subgroups_of(model, file, flags)) {
      problems.attempt([&] {
        const double size = matrix_size(model.config, subgroup);
        cases += size;
        listed_steps += size * static_cast<double>(read_profiling(subgroup).steps.size());
      });
      require_plannable_steps(listed_steps);
    }
  }
  require_plannable(cases);
}

OptionSpecs cpu_options() {
  OptionSpecs specs{
      {"model", 'm', kList, kRun, "LIST",
       "Measure these models: built-in, Python (net.py:make), model YAMLs, or .pt, .ptl, .pt2 or "
       ".onnx files (default: all built in). A Python function returns (model, inputs), or a dict "
       "with some of the keys model, inputs, loss, optimizer, data and step",
       "Cases"},
      {"input", 0, kRepeated, kRun, "INPUT",
       "Describe one input of a model file, plugin or Python model, as in 1x3x224x224, "
       "mask=2x7:int64:0..2, steps=3:int or x.pt",
       "Cases"},
      {"weights", 0, kSingle, kCase, "FILE",
       "Load the model's weights from a saved dict of tensors, a safetensors file or a Hugging "
       "Face folder",
       "Cases"},
      {"plugin", 0, kRepeated, kCase, "LIB",
       "Load this shared library of C++ models or custom operators", "Cases"},
      {"name", 0, kSingle, kRun, "NAME", "Give the model this name in results", "Cases"},
      {"test", 't', kList, kCase, "LIST",
       "Measure inference steps (eval), training steps (train) or both (eval,train) (default: "
       "eval)",
       "Cases"},
      {"batch_size", 'b', kList, kCase, "LIST",
       "Measure each of these batch sizes (default: the model's own)", "Cases"},
      {"dim", 0, kAccumulated, kCase, "K=V",
       "Measure each of these sizes of a named input dimension, as in seq=32,128 or image=64",
       "Cases"},
      {"threads", 0, kList, kCase, "LIST",
       "Run with each of these numbers of compute threads (default: one for each usable core)",
       "Cases"},
      {"device", 'd', kList, kCase, "LIST", "Choose the device to run on; only cpu is supported",
       "Cases"},
  };
  specs += variant_options();
  specs += placement_options();
  specs += accuracy_options();
  specs += torchbench_options();
  specs += common_run_options();
  specs += engine_options();
  allow_torchbench_abbreviations(specs);
  return specs;
}

std::vector<CaseSpec> plan_cases(const SuiteFile& file, const Options& flags, Problems& problems) {
  std::vector<CaseSpec> cases;
  // Check the settings of unchosen models too, or a mistake would show only once one is chosen.
  for (const SuiteFile::ModelSettings& entry : file.models) {
    read_case_options(entry.options, problems);
    const Options subgroup = file.subgroups.empty() ? Options{} : file.subgroups.front();
    problems.attempt([&] {
      check_own_settings(
          file.suite, entry.model,
          file.options.overridden_by(subgroup).overridden_by(entry.options).overridden_by(flags));
    });
  }
  std::set<std::string> dimensions;
  const std::vector<ChosenModel> models = choose_models(file, flags, problems);
  require_plannable_models(models, file, flags, problems);
  for (const ChosenModel& model : models) {
    const std::vector<Options> subgroups = subgroups_of(model, file, flags);
    problems.attempt([&] { require_inputs(model); });
    std::set<std::string> own;
    for (const auto& [name, sizes] : model.config.dimensions) own.insert(name);
    dimensions.insert(own.begin(), own.end());
    problems.attempt([&] { require_known_dimensions(model.options, own); });
    for (const Options& subgroup : subgroups) {
      refuse_impossible(subgroup, problems);
      CaseSpec common = read_case_options(subgroup, problems);
      common.suite = file.suite;
      problems.attempt([&] {
        common.keys_in_id = keys_in_id(model.config, subgroups);
        add_cases(cases, common, model, subgroup);
      });
    }
  }
  // A suite file's settings may be meant for models that --model has left out.
  problems.attempt([&] { require_known_dimensions(flags, dimensions); });
  if (flags.find("model") == nullptr)
    problems.attempt([&] { require_known_dimensions(file.options, dimensions); });
  return cases;
}

}  // namespace

Suite suite() {
  return {.name = "cpu",
          .description = "Time and profile models' eval and train steps",
          .options = cpu_options(),
          .plan_cases = plan_cases,
          .make_driver = [] { return std::make_unique<CpuDriver>(); },
          .has_no_own_series = true};
}

}  // namespace userbench::cpu
