#include "run/planning/model_cases.hpp"

#include <fmt/ranges.h>

#include "models/spec/pretrained.hpp"
#include "models/spec/safetensors.hpp"
#include "run/options/profile_options.hpp"
#include "run/options/run_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/planning/matrix.hpp"
#include "run/planning/model_choice.hpp"
#include "run/planning/parameters.hpp"
#include "run/planning/resolver.hpp"

namespace userbench {
namespace {

using Shapes = ModelSuite::Shapes;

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

std::optional<std::string> read_reference(const Options& options) {
  const Value* file = options.find("reference");
  if (options.find("accuracy") != nullptr ? !options.is_on("accuracy") : file == nullptr)
    return std::nullopt;
  if (file == nullptr) return "";
  if (!format_of(file->text)) file->fail("expected a .pt, .ptl, .pt2 or .onnx file");
  std::ignore = file->as_existing_file();
  return file->as_path();
}

ModelDefinition definition_at(const Settings& shape, const ChosenModel& model,
                              const Options& options) {
  ModelDefinition definition = model.config.sized_by(shape.saved());
  if (const Value* weights = options.find("weights")) {
    if (!definition.file.empty()) weights->fail("is not for a model file, which has its own");
    const bool is_folder = fs::is_directory(weights->as_path());
    definition.weights =
        is_folder ? fs::canonical(weights->as_path()) : weights->as_existing_file();
    if (is_folder && definition.is_built_in()) adopt_pretrained_sizes(definition, *weights);
    if (is_folder) safetensors_in(weights->as_path());
  }
  for (const Value& plugin : options.all("plugin"))
    definition.plugins.push_back(plugin.as_existing_file());
  return definition;
}

FlagList details_of(const ChosenModel& model, const Settings& settings, const Options& options) {
  FlagList details;
  const Fields sizes = settings.saved();
  for (const auto& [name, defaults] : model.config.dimensions) {
    if (sizes.contains(name) && sizes.at(name) != Scalar(defaults.at(settings.test)))
      details.push_back({"--dim", fmt::format("{}={}", name, to_text(sizes.at(name)))});
  }
  for (const char* key : {"weights", "plugin"})
    for (const Value& file : options.all(key))
      details.push_back({OptionSpec{.key = key}.flag(), file.as_path()});
  return details;
}

/// A dimension that has several sizes among the shapes gets them all as its setting, as "32,128".
void name_mixed_sizes(CaseSpec& spec, const std::vector<Settings>& shapes) {
  spec.settings = shapes.front();
  for (auto& [key, value] : spec.settings.others) {
    std::vector<std::string> sizes;
    for (const Settings& shape : shapes)
      if (const std::string size = to_text(shape.others.at(key)); !has_item(sizes, size))
        sizes.push_back(size);
    if (sizes.size() == 1) continue;
    value = join(sizes, ",");
    spec.keys_in_id.erase(key);
  }
}

/// Replaces each case by a copy for each value of the axis.
void vary_along(std::vector<CaseSpec>& cases, const Axis& axis, const Options& options) {
  const std::vector<Scalar> values = mapped(options.all(axis.key), axis.read);
  if (values.empty()) return;
  std::vector<CaseSpec> product;
  for (const CaseSpec& original : cases) {
    for (const Scalar& value : values) {
      CaseSpec& spec = product.emplace_back(original);
      if (value == Scalar()) continue;
      spec.settings = spec.settings.with({{axis.key, value}});
      spec.subject.details.push_back({OptionSpec{.key = axis.key}.flag(), to_text(value)});
      if (options.is_listed(axis.key)) spec.keys_in_id.insert(axis.key);
      if (axis.is_of_running) spec.keys_of_running.insert(axis.key);
    }
  }
  cases = std::move(product);
}

class ModelPlanner {
 public:
  ModelPlanner(const ModelSuite& suite, const SuiteFile& file, const Options& flags,
               Problems& problems)
      : suite_(suite), file_(file), flags_(flags), problems_(problems) {}

  std::vector<CaseSpec> plan() {
    // Check the settings of unchosen models too, or a mistake would show only once one is chosen.
    for (const SuiteFile::ModelSettings& entry : file_.models) {
      read_case_options(entry.options, problems_);
      problems_.attempt([&] { check_settings(entry.model, subgroups_of(entry.options).front()); });
    }
    const std::vector<ChosenModel> models = choose_models(file_, flags_, problems_);
    require_plannable_models(models);
    std::vector<CaseSpec> cases;
    std::set<std::string> dimensions;
    for (const ChosenModel& model : models) {
      problems_.attempt([&] { require_inputs(model); });
      std::set<std::string> own;
      for (const auto& [name, sizes] : model.config.dimensions) own.insert(name);
      dimensions.insert(own.begin(), own.end());
      problems_.attempt([&] { require_known_dimensions(model.options, own); });
      const std::vector<Options> subgroups = subgroups_of(model.options);
      for (const Options& subgroup : subgroups) {
        CaseSpec common = read_case_options(subgroup, problems_);
        common.suite = file_.suite;
        problems_.attempt([&] {
          common.keys_in_id = keys_in_id(model.config, subgroups);
          cases += cases_of(model, common, subgroup);
        });
      }
    }
    // A suite file's settings may be meant for models that --model has left out.
    problems_.attempt([&] { require_known_dimensions(flags_, dimensions); });
    if (flags_.find("model") == nullptr)
      problems_.attempt([&] { require_known_dimensions(file_.options, dimensions); });
    return cases;
  }

 private:
  /// Returns a model's options in each subgroup of the file, or just once if it has none.
  [[nodiscard]] std::vector<Options> subgroups_of(const Options& own) const {
    return mapped(
        file_.subgroups.empty() ? std::vector{Options{}} : file_.subgroups,
        [&](const Options& subgroup) {
          return file_.options.overridden_by(subgroup).overridden_by(own).overridden_by(flags_);
        });
  }

  void require_plannable_models(const std::vector<ChosenModel>& models) {
    require_plannable(static_cast<double>(models.size() * file_.subgroups.size()));
    double cases = 0;
    double listed_steps = 0;
    for (const ChosenModel& model : models) {
      for (const Options& subgroup : subgroups_of(model.options)) {
        problems_.attempt([&] {
          double size = matrix_size(model.config, subgroup);
          for (const Axis& axis : suite_.axes)
            size *= static_cast<double>(std::max<std::size_t>(1, subgroup.all(axis.key).size()));
          cases += size;
          listed_steps += size * static_cast<double>(read_profiling(subgroup).steps.size());
        });
        require_plannable_steps(listed_steps);
      }
    }
    require_plannable(cases);
  }

  /// Among the combinations that lists give, a refused case is only unsupported, so that the others
  /// still run.
  void report_refusal(const CaseSpec& spec, const Options& options) const {
    const bool is_one_of_many = file_.rules.keeps_refusals || options.is_listed("backend") ||
                                options.is_listed("precision");
    if (!spec.refusal || (is_one_of_many && spec.refusal->key != "in_process")) return;
    if (const Value* blamed = options.find(spec.refusal->key)) blamed->fail(spec.refusal->reason);
    throw InputError(spec.refusal->text());
  }

  /// The model has not been read, so only its name tells its kind.
  void check_settings(const Value& model, const Options& options) const {
    const bool is_file = format_of(model.text).has_value();
    CaseSpec spec = read_placements({.suite = file_.suite}, options).front();
    spec.subject.is_python_code = names_python_model(model.text, options);
    spec.subject.model = {.architecture = spec.subject.is_python_code ? "" : "any"};
    spec.engine = loading_engine(options, is_file ? model.text : "", spec.subject.is_python_code);
    spec.engine.named.reset();
    for (const Settings& settings : settings_matrix({}, options, spec, false)) {
      spec.settings = settings;
      if (!is_file) report_refusal(resolve(spec), options);
    }
  }

  [[nodiscard]] std::vector<CaseSpec> cases_of(const ChosenModel& model, CaseSpec common,
                                               const Options& options) const {
    const fs::path file = model.config.definition.file;
    Engine& engine = common.engine;
    engine.kind = loading_engine(options, file, model.is_python).kind;
    constexpr Engine::Kind kOnnx = Engine::Kind::kOnnxRuntime;
    if (options.find("backend") == nullptr && engine.worker.empty() &&
        (engine.kind == kOnnx || engine.named == kOnnx))
      common.settings.backend = to_string(kOnnx);
    common.subject = {.name = model.config.name,
                      .flags = model.flags,
                      .loader = suite_.loader,
                      .has_own_precision = (model.is_python || !file.empty()) &&
                                           has_item(engine.abilities().completes, "precision"),
                      .is_python_code = model.is_python};
    if (!common.subject.has_own_precision) common.settings.precision = kFullPrecision;
    if (suite_.is_for_eval) common.metrics = {.kinds = {"cpu_peak_mem"}};
    common.reference = read_reference(options);

    std::vector<CaseSpec> cases;
    for (const CaseSpec& placed : read_placements(common, options)) {
      for (const Settings& settings :
           settings_matrix(model.config, options, placed, suite_.shapes == Shapes::kCaseForEach)) {
        cases.emplace_back(placed).settings = settings;
      }
    }
    if (const Value* parameter = options.find("param"); parameter != nullptr && !model.is_python)
      parameter->fail("is for a Python model's function, or a command; {} is neither",
                      model.config.name);
    vary_parameters(cases, options);
    for (CaseSpec& spec : cases) give_model(spec, model, options);
    for (const Axis& axis : suite_.axes)
      problems_.attempt([&] { vary_along(cases, axis, options); });
    for (CaseSpec& spec : cases) {
      if (suite_.complete) suite_.complete(spec, options);
      spec = resolve(std::move(spec));
      report_refusal(spec, options);
    }
    return cases;
  }

  void give_model(CaseSpec& spec, const ChosenModel& model, const Options& options) const {
    Settings& settings = spec.settings;
    if (suite_.is_for_eval && settings.trains())
      throw InputError("--test: this suite does not train; use 'run cpu'");
    if ((file_.rules.has_small_batches || suite_.is_for_eval) && model.is_shipped &&
        options.find("batch_size") == nullptr)
      spec.subject.has_lowered_batch =
          std::exchange(settings.batch_size, 1) != 1 && !suite_.is_for_eval;
    const std::vector<Settings> shapes = suite_.shapes == Shapes::kCaseForEach
                                             ? std::vector{settings}
                                             : with_each_shape({settings}, model.config, options);
    if (suite_.shapes == Shapes::kMixedInOneCase) name_mixed_sizes(spec, shapes);
    for (const Settings& shape : shapes) {
      ModelDefinition definition = definition_at(shape, model, options);
      for (const std::string& name : spec.subject.parameters | std::views::keys)
        definition.dims[lowercase(name)] = settings.others.at(lowercase(name));
      require_possible_inputs(definition, settings.batch_size.value_or(1), spec.id());
      if (spec.subject.model) {
        spec.subject.other_shapes.push_back(serialize_definition(definition, false));
      } else {
        spec.subject.model = std::move(definition);
      }
    }
    spec.subject.details = details_of(model, settings, options);
  }

  const ModelSuite& suite_;
  const SuiteFile& file_;
  const Options& flags_;
  Problems& problems_;
};

}  // namespace

std::vector<CaseSpec> plan_models(const ModelSuite& suite, const SuiteFile& file,
                                  const Options& flags, Problems& problems) {
  return ModelPlanner(suite, file, flags, problems).plan();
}

}  // namespace userbench
