
#include "userbenchmark/suite.hpp"

#include <fmt/ranges.h>

#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/plan.hpp"
#include "run/steps/step_driver.hpp"
#include "userbenchmark/cpu/accuracy.hpp"
#include "userbenchmark/cpu/engine_choice.hpp"
#include "userbenchmark/cpu/matrix.hpp"
#include "userbenchmark/cpu/model_choice.hpp"
#include "userbenchmark/cpu/refusals.hpp"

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
    subject.model->weights = weights->as_existing_file();
    subject.details.push_back({"--weights", weights->as_path()});
  }
  for (const Value& plugin : options.all("plugin")) {
    subject.model->plugins.push_back(plugin.as_existing_file());
    subject.details.push_back({"--plugin", plugin.as_path()});
  }
  if (const auto engine = options.text("engine")) subject.details.push_back({"--engine", engine});
  return subject;
}

void refuse_conflicts(const CaseSpec& spec, const Options& options) {
  const std::optional<Conflict> conflict = find_conflict(spec);
  if (!conflict) return;
  const Value* blamed = options.find(conflict->setting);
  (blamed == nullptr ? Value{.origin = conflict->setting} : *blamed).fail(conflict->reason);
}

/// Returns the options once for each backend that they list, as each may need another engine.
std::vector<Options> for_each_backend(const Options& options) {
  std::vector<Options> all = mapped(options.all("backend"), [&](const Value& backend) {
    Options one;
    one.add({.key = "backend"}, backend);
    return options.overridden_by(one);
  });
  return all.empty() ? std::vector{options} : all;
}

void add_cases(std::vector<CaseSpec>& cases, CaseSpec common, const ChosenModel& model,
               const Options& options) {
  const ModelDefinition& definition = model.config.definition;
  common.engine.kind = choose_engine(options, definition, model.is_python).kind;
  const bool has_own_precision = (model.is_python || !definition.file.empty()) &&
                                 has_item(common.engine.abilities().completes, "precision");
  for (CaseSpec& spec : read_placements(common, options)) {
    for (const Settings& settings : settings_matrix(model.config, options, spec)) {
      spec.settings = settings;
      if (settings.precision.empty() && !has_own_precision)
        spec.settings.precision = kFullPrecision;
      // A built-in model's Python version must not pass for the native one.
      if (spec.engine.is_python() && !model.is_python && settings.backend.empty())
        spec.settings.others["engine"] = std::string(to_string(spec.engine.kind));
      spec.subject = subject_of(model, settings, options);
      spec.subject.has_own_precision = has_own_precision;
      refuse_conflicts(spec, options);
      require_possible_inputs(*spec.subject.model, settings.batch_size.value_or(1), spec.id());
      spec.reference = read_reference(options);
      cases.push_back(spec);
    }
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
  for (const ChosenModel& model : models) {
    for (const Options& subgroup : subgroups_of(model, file, flags))
      problems.attempt([&] { cases += matrix_size(model.config, subgroup); });
  }
  require_plannable(cases);
}

OptionSpecs cpu_options() {
  OptionSpecs specs{
      {"model", 'm', kList, kRun, "LIST",
       "Built-in models, Python ones as net.py:make, model YAMLs, or .pt, .ptl and .pt2 files "
       "(default: all built in)",
       "Cases"},
      {"input", 0, kRepeated, kRun, "INPUT",
       "An argument of a file, plugin or Python model, as 1x3x224x224, mask=2x7:int64:0..2, "
       "steps=3:int or x.pt",
       "Cases"},
      {"weights", 0, kSingle, kCase, "FILE", "Load this dict of tensors into the model", "Cases"},
      {"plugin", 0, kRepeated, kCase, "LIB", "A library of C++ models or custom operators",
       "Cases"},
      {"name", 0, kSingle, kRun, "NAME", "The model's name in results", "Cases"},
      {"test", 't', kList, kCase, "LIST", "eval, train, or eval,train (default: eval)", "Cases"},
      {"batch_size", 'b', kList, kCase, "LIST", "Batch sizes (default: the model's own)", "Cases"},
      {"dim", 0, kAccumulated, kCase, "K=V",
       "Sizes of a named dimension, as seq=32,128 or image=64", "Cases"},
      {"threads", 0, kList, kCase, "LIST", "Compute threads (default: one for each usable core)",
       "Cases"},
      {"device", 'd', kList, kCase, "LIST", "Only cpu", "Cases"},
  };
  specs += variant_options();
  specs += placement_options();
  specs += accuracy_options();
  specs += refused_options();
  specs += common_run_options();
  return specs += engine_options();
}

std::vector<CaseSpec> plan_cases(const SuiteFile& file, const Options& flags, Problems& problems) {
  std::vector<CaseSpec> cases;
  // A mistake under a model that is not chosen today would otherwise wait for the night that it is.
  for (const SuiteFile::ModelSettings& entry : file.models) {
    read_case_options(entry.options, problems);
    const Options subgroup = file.subgroups.empty() ? Options{} : file.subgroups.front();
    problems.attempt([&] {
      const Options own =
          file.options.overridden_by(subgroup).overridden_by(entry.options).overridden_by(flags);
      for (const Options& one : for_each_backend(own)) {
        CaseSpec spec = read_placements({}, one).front();
        spec.engine = choose_engine(one, {}, names_python_model(entry.model.text, one));
        for (const Settings& settings : settings_matrix({}, one, spec)) {
          spec.settings = settings;
          refuse_conflicts(spec, one);
        }
      }
    });
  }
  std::set<std::string> dimensions;
  const std::vector<ChosenModel> models = choose_models(file, flags, problems);
  require_plannable_models(models, file, flags, problems);
  for (const ChosenModel& model : models) {
    const std::vector<Options> subgroups = subgroups_of(model, file, flags);
    std::set<std::string> own;
    for (const auto& [name, sizes] : model.config.dimensions) own.insert(name);
    dimensions.insert(own.begin(), own.end());
    problems.attempt([&] { require_known_dimensions(model.options, own); });
    for (const Options& subgroup : subgroups) {
      refuse_impossible(subgroup, problems);
      CaseSpec common = read_case_options(subgroup, problems);
      problems.attempt([&] {
        common.keys_in_id = keys_in_id(model.config, subgroups);
        for (const Options& one : for_each_backend(subgroup)) add_cases(cases, common, model, one);
      });
    }
  }
  // A suite's own may be for models that --model has left out.
  problems.attempt([&] { require_known_dimensions(flags, dimensions); });
  if (flags.find("model") == nullptr)
    problems.attempt([&] { require_known_dimensions(file.options, dimensions); });
  return cases;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return {.name = "cpu",
          .description = "Time and profile models' eval and train steps",
          .options = cpu_options(),
          .plan_cases = plan_cases,
          .make_driver = [] { return std::make_unique<CpuDriver>(); },
          .has_no_own_series = true};
}

}  // namespace userbench::cpu
