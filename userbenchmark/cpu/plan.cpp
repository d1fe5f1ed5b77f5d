#include "userbenchmark/cpu/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "models/spec/definition_json.hpp"
#include "runner/run_options.hpp"
#include "system/cpu_limits.hpp"
#include "userbenchmark/cpu/model_choice.hpp"
#include "userbenchmark/cpu/refusals.hpp"

namespace userbench::cpu {
namespace {

constexpr int kMostThreads = 4096;

std::optional<int> threads_set_by(Variables variables) {
  for (const char* name : {"MKL_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const std::string& levels = variables[name];  // "4,2" is for nested regions
    const std::int64_t count = parse_integer(trim(levels.substr(0, levels.find(',')))).value_or(0);
    if (count >= 1 && count <= kMostThreads) return static_cast<int>(count);
  }
  return std::nullopt;
}

/// As PyTorch does, it follows OpenMP's and MKL's variables. One that is merely inherited may have
/// been meant for a larger machine, so it can only lower the count.
int default_threads(const Options& options) {
  static const int usable = read_cpu_limits().usable_threads();
  const int inherited = std::min(usable, threads_set_by(environment_variables()).value_or(usable));
  return threads_set_by(worker_variables(options)).value_or(inherited);
}

std::vector<int> counts(const Options& options, const char* key, int fallback, int highest) {
  std::vector<int> values;
  for (const Value& value : options.all(key)) values.push_back(value.as_integer(1, highest));
  return values.empty() ? std::vector{fallback} : values;
}

std::vector<std::string> tests(const Options& options) {
  std::vector<std::string> names;
  for (const Value& value : options.all("test"))
    names.push_back(value.as_choice("test", {"eval", "train"}));
  return names.empty() ? std::vector<std::string>{"eval"} : names;
}

std::vector<Fields> matrix(const ModelConfig& model, const Options& options) {
  std::vector<Fields> all;
  for (const std::string& test : tests(options)) {
    for (const int batch_size : counts(options, "batch_size", model.batch_size.at(test),
                                       std::numeric_limits<int>::max())) {
      for (const int threads : counts(options, "threads", default_threads(options), kMostThreads)) {
        all.push_back({{"model", model.name},
                       {"test", test},
                       {"batch_size", batch_size},
                       {"threads", threads},
                       {"precision", "fp32"}});
      }
    }
  }
  return all;
}

/// The settings that a model's ids name: those given as a list, or set apart by its variants.
std::set<std::string> keys_in_id(const std::vector<Options>& variants) {
  std::set<std::string> keys;
  for (const char* key : {"batch_size", "threads"}) {
    for (const Options& variant : variants) {
      if (variant.is_listed(key) || variant.text(key) != variants.front().text(key))
        keys.insert(key);
    }
  }
  return keys;
}

PlannedCase plan_case(PlannedCase planned, const ChosenModel& model, const Fields& settings,
                      const std::set<std::string>& id_keys, const Options& options) {
  const auto setting = [&](const std::string& key) { return to_text(settings.at(key)); };
  planned.id = fmt::format("{}-{}", setting("model"), setting("test"));
  for (const std::string& key : id_keys) planned.id += fmt::format("-{}={}", key, setting(key));
  planned.load = {
      .suite = "cpu",
      .settings = settings,
      .definition = serialize_definition(model.config.definition, setting("test") == "train")};
  planned.workload = stable_hash(planned.load.definition);
  planned.command = fmt::format("userbench run cpu {} --test {} --batch-size {} --threads {}{}",
                                model.flags, setting("test"), setting("batch_size"),
                                setting("threads"), reproducing_flags(planned, options));
  return planned;
}

}  // namespace

OptionSpecs options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  OptionSpecs specs{
      {"model", 'm', kList, kRun, "LIST",
       "Built-in models or model YAML files (default: all built in)", "Cases"},
      {"input", 0, kRepeated, kRun, "SHAPE", "An input of a Python model, as 1x3x224x224[:dtype]",
       "Cases"},
      {"name", 0, kSingle, kRun, "NAME", "The model's name in results", "Cases"},
      {"test", 't', kList, kCase, "LIST", "eval, train, or eval,train (default: eval)", "Cases"},
      {"batch_size", 'b', kList, kCase, "LIST", "Batch sizes (default: the model's own)", "Cases"},
      {"threads", 0, kList, kCase, "LIST", "Compute threads (default: one for each usable core)",
       "Cases"},
      {"device", 'd', kList, kCase, "LIST", "Only cpu", "Cases"},
      {"precision", 0, kSingle, kCase, "NAME", "Only fp32", "Cases"},
  };
  std::ranges::copy(refused_options(), std::back_inserter(specs));
  return specs;
}

std::vector<PlannedCase> plan_cases(const SuiteFile& file, const Options& flags,
                                    Problems& problems) {
  std::vector<PlannedCase> cases;
  // A mistake under a model that is not chosen today would otherwise wait for the night that it is.
  for (const SuiteFile::ModelSettings& entry : file.models) {
    read_case_options(entry.options, problems);
    problems.attempt([&] { matrix({}, entry.options); });
  }
  for (const ChosenModel& model : choose_models(file, flags, problems)) {
    std::vector<Options> variants = file.variants.empty() ? std::vector{Options{}} : file.variants;
    for (Options& variant : variants) {
      variant =
          file.options.overridden_by(variant).overridden_by(model.options).overridden_by(flags);
    }
    const std::set<std::string> id_keys = keys_in_id(variants);
    for (const Options& variant : variants) {
      refuse_impossible(variant, problems);
      const PlannedCase common = read_case_options(variant, problems);
      problems.attempt([&] {
        for (const Fields& settings : matrix(model.config, variant)) {
          cases.push_back(plan_case(common, model, settings, id_keys, variant));
        }
      });
    }
  }
  return cases;
}

}  // namespace userbench::cpu
