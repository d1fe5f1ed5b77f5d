#include "userbenchmark/cpu/engine_choice.hpp"

#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"

namespace userbench::cpu {
namespace {

std::optional<Engine::Kind> named_engine(const Options& options) {
  const Value* name = options.find("engine");
  if (name == nullptr) return std::nullopt;
  return parse_enum<Engine::Kind>(name->as_choice("engine", {"libtorch", "python", "onnxruntime"}));
}

}  // namespace

OptionSpecs engine_options() {
  return {{"engine", 0, kSingle, kCase, "NAME",
           "Run the model on this engine: libtorch, python or onnxruntime (default: the one that "
           "the model and backend need)",
           "Worker"},
          python_option()};
}

bool names_python_model(const std::string& name, const Options& options) {
  if (split_python_file(name) || name.ends_with(".py")) return true;
  if (format_of(name)) return false;
  if (named_engine(options) == Engine::Kind::kPython) return true;
  if (options.find("plugin") != nullptr) return false;
  return name.find(':') != std::string::npos ||
         read_engine(options).abilities().can_load(kModelNames);
}

Engine loading_engine(const Options& options, const fs::path& file, bool is_python_model) {
  using enum Engine::Kind;
  Engine engine = read_engine(options);
  engine.named = named_engine(options);
  if (is_python_model || (file.empty() && engine.named == kPython)) engine.kind = kPython;
  if (format_of(file) == ModelFormat::kOnnx) engine.kind = kOnnxRuntime;
  return engine;
}

Options with_implied_backend(Options options, const ModelDefinition& model) {
  const bool is_onnx = format_of(model.file) == ModelFormat::kOnnx;
  if (options.find("backend") != nullptr || options.find("worker") != nullptr) return options;
  if (is_onnx || named_engine(options) == Engine::Kind::kOnnxRuntime)
    options.add({.key = "backend"}, {"onnxruntime", is_onnx ? "--backend" : "--engine"});
  return options;
}

void check_engine(const CaseSpec& spec, const Options& options, bool is_python_model) {
  const Engine& engine = spec.engine;
  if (!engine.worker.empty()) return;
  const ModelDefinition& model = *spec.subject.model;
  if (engine.is_python() && !is_python_model && !model.is_built_in())
    options.find("engine")->fail("python cannot run a plugin's model; drop the flag");
  if (engine.named && engine.named != engine.kind && engine.named != spec.runner().kind) {
    const Value& name = *options.find("engine");
    if (!model.file.empty()) name.fail("{} cannot run this model file; drop the flag", name.text);
    name.fail(
        "{} cannot run Python code; choose a --backend that exports the model for it, or drop the "
        "flag",
        name.text);
  }
  if (spec.in_process && engine.kind != Engine::Kind::kLibtorch) {
    options.find("in_process")
        ->fail(
            "is for LibTorch's worker; to debug a Python model, call it from a script of your own");
  }
}

}  // namespace userbench::cpu
