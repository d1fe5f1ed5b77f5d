#include "run/planning/matrix.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/cpu_limits.hpp"
#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/plan.hpp"

namespace userbench {
namespace {

std::optional<int> threads_set_by(Variables variables) {
  for (const char* name : {"MKL_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const std::string& levels = variables[name];  // "4,2" is for nested regions
    const std::int64_t count = parse_integer(trim(levels.substr(0, levels.find(',')))).value_or(0);
    if (count >= 1 && count <= kMostThreads) return static_cast<int>(count);
  }
  return std::nullopt;
}

/// This follows OpenMP's and MKL's variables, as PyTorch does. An inherited variable may have been
/// meant for a larger machine, so it can only lower the count.
int default_threads(const CaseSpec& placed) {
  static const int machines = read_cpu_limits().usable_threads();
  const int usable = static_cast<int>(placed.settings.threads.value_or(machines));
  const int inherited = std::min(usable, threads_set_by(environment_variables()).value_or(usable));
  return threads_set_by(placed.engine.variables).value_or(inherited);
}

std::vector<std::string> tests(const Options& options) {
  std::vector<std::string> names = mapped(options.all("test"), [&](const Value& value) {
    return value.as_choice("test", {"eval", "train"});
  });
  return names.empty() ? std::vector<std::string>{"eval"} : names;
}

/// Returns what was given for a setting, which is an option or, through --dim, a dimension.
std::vector<Value> values_of(const Options& options, const std::string& key) {
  if (options.find(key) != nullptr && is_reserved_setting(key)) return options.all(key);
  std::vector<Value> values;
  for (const Value& assignment : options.all("dim")) {
    const auto [name, list] = assignment.as_assignment();
    if (lowercase(name) == key) values = Value{list, assignment.origin}.as_list();
  }
  return values;
}

/// Returns 0 if the batch size is left to the model.
int default_batch_size(const ModelConfig& model, const std::string& test, const Engine& engine) {
  if (!model.batch_size.empty()) return model.batch_size.at(test);
  return has_item(engine.abilities().completes, "batch_size") ? 0 : 1;
}

/// Saved inputs have the batch that the YAML says, and no other.
void require_resizable(const ModelConfig& model, const Options& options, const std::string& test) {
  const std::vector<InputSpec>& inputs = model.definition.inputs;
  if (inputs.empty() || std::ranges::any_of(inputs, &InputSpec::has_batch)) return;
  for (const Value& size : options.all("batch_size")) {
    if (model.batch_size.empty() || size.as_integer(1) != model.batch_size.at(test))
      size.fail("cannot resize the saved inputs of " + model.name);
  }
}

/// Replaces each of `cases` by a copy for each size of one setting. A `fallback` of 0 is no size.
void multiply(std::vector<Settings>& cases, const Options& options, const std::string& key,
              int fallback) {
  std::vector<int> sizes;
  for (const Value& value : values_of(options, key)) {
    sizes.push_back(
        value.as_integer(1, key == "threads" ? kMostThreads : std::numeric_limits<int>::max()));
  }
  if (sizes.empty() && fallback == 0) return;
  if (sizes.empty()) sizes = {fallback};
  std::vector<Settings> product;
  for (const Settings& settings : cases) {
    for (const int size : sizes) product.push_back(settings.with({{key, size}}));
  }
  cases = std::move(product);
}

/// The number of instances is part of an id unless all groups have the same, which only a node
/// could tell where their flags differ.
bool is_launched_alike(const Options& own, const std::vector<Options>& subgroups) {
  const auto flags_of = [](const Options& options) {
    return read_placements({}, options).front().layout.flags;
  };
  const FlagList flags = flags_of(own);
  return !has_item(flags, "--launcher", &Flag::name) ||
         std::ranges::all_of(subgroups,
                             [&](const Options& other) { return flags_of(other) == flags; });
}

/// Returns the settings of placement that differ between subgroups, or are given as a list.
std::set<std::string> placement_keys_in_id(const std::vector<Options>& subgroups) {
  std::set<std::string> keys;
  const Settings first = read_placements({}, subgroups.front()).front().settings;
  for (const Options& options : subgroups) {
    const Settings own = read_placements({}, options).front().settings;
    if (options.is_listed("allocator") || own.allocator != first.allocator)
      keys.insert("allocator");
    if (own.cores != first.cores) keys.insert("cores");
    if (own.instances != first.instances) keys.insert("instances");
    const Value* slurm = options.find("slurm");
    if (slurm != nullptr && !own.instances && !is_launched_alike(options, subgroups)) {
      slurm->fail("the groups differ in their launcher, so give each of those --ninstances");
    }
  }
  return keys;
}

}  // namespace

std::vector<Settings> settings_matrix(const ModelConfig& model, const Options& options,
                                      const CaseSpec& placed, bool has_shapes) {
  for (const auto& [key, value] : placed.settings.saved()) {
    if (!model.dimensions.contains(key)) continue;
    throw InputError(
        "{} has a dimension '{}', which is also a setting of this case; rename the dimension",
        model.name, key);
  }
  require_plannable(matrix_size(model, options));
  Settings base = placed.settings;
  base.model = model.name;
  std::vector<Settings> all;
  for (const std::string& test : tests(options)) {
    base.test = test;
    std::vector<Settings> cases = read_variants(base, placed.engine, options);
    require_resizable(model, options, test);
    multiply(cases, options, "batch_size", default_batch_size(model, test, placed.engine));
    if (has_shapes) cases = with_each_shape(std::move(cases), model, options);
    multiply(cases, options, "threads", default_threads(placed));
    all.insert(all.end(), cases.begin(), cases.end());
  }
  return all;
}

std::vector<Settings> with_each_shape(std::vector<Settings> cases, const ModelConfig& model,
                                      const Options& options) {
  for (const auto& [name, sizes] : model.dimensions)
    multiply(cases, options, name, sizes.at(cases.front().test));
  return cases;
}

double matrix_size(const ModelConfig& model, const Options& options) {
  double size = 1;
  const auto multiply_by = [&](const std::vector<Value>& values) {
    size *= static_cast<double>(std::max<std::size_t>(values.size(), 1));
  };
  for (const char* key : {"allocator", "test", "backend", "precision", "batch_size", "threads"})
    multiply_by(options.all(key));
  for (const auto& [name, sizes] : model.dimensions) multiply_by(values_of(options, name));
  return size;
}

std::set<std::string> keys_in_id(const ModelConfig& model, const std::vector<Options>& subgroups) {
  std::set<std::string> keys{"batch_size", "threads"};
  for (const OptionSpec& spec : variant_options()) keys.insert(spec.key);
  for (const auto& [name, sizes] : model.dimensions) keys.insert(name);
  std::erase_if(keys, [&](const std::string& key) {
    const std::vector<Value> first = values_of(subgroups.front(), key);
    return std::ranges::all_of(subgroups, [&](const Options& subgroup) {
      return first.size() <= 1 && !(is_reserved_setting(key) && subgroup.is_listed(key)) &&
             std::ranges::equal(values_of(subgroup, key), first, {}, &Value::text, &Value::text);
    });
  });
  keys.merge(placement_keys_in_id(subgroups));
  for (const Options& subgroup : subgroups)
    if (subgroup.text("engine") != subgroups.front().text("engine")) keys.insert(kEngineSetting);
  return keys;
}

void require_known_dimensions(const Options& options, const std::set<std::string>& known) {
  for (const Value& assignment : options.all("dim")) {
    const Value name{assignment.as_assignment().first, assignment.origin};
    if (known.empty())
      name.fail("no chosen model has a named dimension; a model YAML declares them under 'dims'");
    std::ignore = name.as_choice("dimension", {known.begin(), known.end()});
  }
}

}  // namespace userbench
