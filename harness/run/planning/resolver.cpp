#include "run/planning/resolver.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "run/options/profile_options.hpp"
#include "run/options/variant_options.hpp"
#include "run/python.hpp"

namespace userbench {
namespace {

std::optional<Conflict> find_conflict(const CaseSpec& spec) {
  if (variant_flags(spec.settings).empty()) return std::nullopt;
  const fs::path file = spec.subject.model->file;
  std::map<std::string, std::string> facts{{"backend", kEagerBackend},
                                           {"file", lowercase(file.extension().string())}};
  for (const auto& [key, value] : spec.settings.saved()) facts[key] = to_text(value);
  facts[kDeviceSetting] = spec.settings.is_on_gpu() ? "cuda" : "";
  for (Conflict conflict : spec.engine.abilities().conflicts) {
    const std::string& value = facts[conflict.setting];
    const bool is_combined =
        conflict.with_values.empty() || has_item(conflict.with_values, facts[conflict.with]);
    if (value.empty() || is_default_variant(value) || !conflict.covers(value) || !is_combined ||
        has_item(conflict.except_in, spec.suite))
      continue;
    boost::replace_first(conflict.reason, "{file}", file.filename().string());
    if (conflict.with.empty() && !conflict.values.empty())
      conflict.reason = fmt::format("'{}' is not supported; {}", value, conflict.reason);
    return conflict;
  }
  return std::nullopt;
}

bool python_can_run(const CaseSpec& spec) {
  const std::optional<ModelFormat> format = format_of(spec.subject.model->file);
  return format ? format != ModelFormat::kLite : has_python_code(spec);
}

void choose_engine(CaseSpec& spec, const InstalledEngines& installed) {
  using enum Engine::Kind;
  Engine& engine = spec.engine;
  const ModelDefinition& model = *spec.subject.model;
  engine.kind = engine_for(model.file, spec.subject.is_python_code);
  engine.has_stand_in = false;
  spec.settings.others.erase(kEngineSetting);
  // Only the user's own PyTorch has CUDA.
  const bool is_on_gpu = spec.settings.is_on_gpu();
  if (is_on_gpu && model.is_built_in()) engine.kind = kPython;
  if (const std::optional<Conflict> conflict = find_conflict(spec)) {
    const Engine::Kind runner = engine.bundled(kPython).runner(spec.settings).kind;
    const bool allows_python = engine.named == kPython || engine.named.value_or(runner) == runner;
    if (!model.is_built_in() || !conflict->needs_python || !allows_python) return;
    engine.kind = kPython;
  }

  const Engine::Kind runner = spec.runner().kind;
  const bool wants_python =
      engine.named
          ? engine.named == kPython && (model.is_built_in() || python_can_run(spec))
          : (is_on_gpu || !installed.has(runner)) && !spec.in_process && python_can_run(spec);
  if (runner == kPython || !wants_python) return;
  if (model.is_built_in()) engine.kind = kPython;
  engine.has_stand_in = spec.runner().kind != kPython;
  // Its figures must not pass for those of the C++ worker.
  spec.settings.others[kEngineSetting] = std::string(to_string(kPython));
}

std::optional<Refusal> refusal_of_engine(const CaseSpec& spec) {
  using enum Engine::Kind;
  const Engine& engine = spec.engine;
  if (spec.settings.is_on_gpu() &&
      (!spec.runner().runs_in_python() || engine.kind == kOnnxRuntime ||
       engine.named.value_or(kPython) != kPython)) {
    return Refusal{kDeviceSetting,
                   "a GPU needs the Python engine, and a model that is built in, in Python, or a "
                   ".pt or .pt2 file"};
  }
  if (engine.kind == kOnnxRuntime && spec.settings.backend.empty())
    return Refusal{"backend", "only onnxruntime can run an ONNX file"};
  if (!spec.subject.other_shapes.empty() && spec.is_exported())
    return Refusal{"",
                   "an export has one shape; give each --dim one size, or use eager or compile"};
  const Engine::Kind named = engine.named.value_or(engine.kind);
  if (named != engine.kind && named != spec.runner().kind && !engine.has_stand_in) {
    return Refusal{"engine",
                   fmt::format("{} cannot run {}", to_string(named),
                               spec.subject.is_python_code || spec.subject.model->is_built_in()
                                   ? "Python code; choose a --backend that exports the "
                                     "model for it, or drop the flag"
                                   : "this model file; drop the flag")};
  }
  if (spec.in_process && (engine.kind != kLibtorch || engine.has_stand_in)) {
    return Refusal{
        "in_process",
        "is for LibTorch's worker; to debug a Python model, call it from a script of your own"};
  }
  return std::nullopt;
}

std::optional<Refusal> find_refusal(const CaseSpec& spec) try {
  if (const std::optional<Conflict> conflict = find_conflict(spec))
    return Refusal{conflict->setting, conflict->reason};
  require_recordable(spec.profiling, spec.runner());
  return spec.engine.worker.empty() ? refusal_of_engine(spec) : std::nullopt;
} catch (const InputError& error) {
  return Refusal{"", error.what()};
}

bool applies_to_script(const Flag& flag) {
  return std::ranges::any_of(script_abilities().varies, [&](const auto& setting) {
    const auto& [key, values] = setting;
    return OptionSpec{.key = key}.flag() == flag.name &&
           (has_item(values, "true") || has_item(values, flag.value));
  });
}

}  // namespace

CaseSpec resolve(CaseSpec spec, const InstalledEngines& installed) {
  if (!spec.subject.model) {
    for (const Flag& flag : variant_flags(spec.settings)) {
      if (!spec.is_command() || !applies_to_script(flag))
        spec.refusal = {"", flag.name + " can be applied only to a model"};
    }
    return spec;
  }
  if (spec.engine.worker.empty()) choose_engine(spec, installed);
  spec.refusal = find_refusal(spec);
  return spec;
}

void require_runnable(const CaseSpec& spec) try {
  if (spec.refusal) throw Unsupported(spec.refusal->text());
  spec.require_engines();
  std::ignore = spec.launch();  // which needs the allocator to be installed
} catch (const InputError& error) {
  throw Unsupported(error.what());
}

Engine::Kind engine_for(const fs::path& file, bool is_python_code) {
  if (format_of(file) == ModelFormat::kOnnx) return Engine::Kind::kOnnxRuntime;
  return is_python_code ? Engine::Kind::kPython : Engine::Kind::kLibtorch;
}

bool has_python_code(const CaseSpec& spec) {
  if (!spec.subject.model || !spec.engine.worker.empty()) return false;
  if (!spec.subject.model->is_built_in()) return spec.subject.is_python_code;
  return python_version_name(*spec.subject.model).has_value();
}

std::optional<std::string> python_version_name(const ModelDefinition& model) {
  const Abilities& python = python_abilities();
  if (has_item(python.architectures, model.architecture)) return model.architecture;
  if (!has_item(python.stock_architectures, model.architecture)) return std::nullopt;
  static const std::vector<ModelConfig> stock =
      mapped(builtin_model_names(), [](const std::string& name) {
        return read_model_config(builtin_models_folder() / (name + ".yaml"));
      });
  for (const ModelConfig& known : stock) {
    if (known.definition.architecture == model.architecture &&
        known.definition.parameters.values == model.parameters.values)
      return known.name;
  }
  return std::nullopt;
}

}  // namespace userbench
