#include "userbenchmark/cpu/engine_choice.hpp"

#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"

namespace userbench::cpu {
namespace {

std::optional<Engine::Kind> named_engine(const Options& options) {
  const Value* name = options.find("engine");
  if (name == nullptr) return std::nullopt;
  return parse_enum<Engine::Kind>(name->as_choice("engine", {"libtorch", "python"}));
}

}  // namespace

OptionSpecs engine_options() {
  return {
      {"engine", 0, kSingle, kCase, "NAME",
       "Run on libtorch or python (default: the one that the model and backend need)", "Worker"},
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

Engine choose_engine(const Options& options, bool needs_python) {
  Engine engine = read_engine(options);
  engine.kind = named_engine(options).value_or(needs_python ? Engine::Kind::kPython
                                                            : Engine::Kind::kLibtorch);
  return engine;
}

Engine choose_engine(const Options& options, const ModelDefinition& model, bool is_python_model) {
  const bool has_python_code = is_python_model || (model.file.empty() && model.source.empty());
  const bool compiles = lowercase(trim(options.text("backend").value_or(""))) == kCompileBackend;
  Engine engine = choose_engine(options, is_python_model || (has_python_code && compiles));
  if (!engine.worker.empty()) return engine;
  if (engine.is_python() && !has_python_code)
    options.find("engine")->fail("python cannot run a model file; drop the flag");
  if (!engine.is_python() && is_python_model) {
    options.find("engine")->fail(
        "libtorch cannot run Python code; save the model with 'userbench export-model', and run "
        "that file");
  }
  if (engine.is_python() && options.is_on("in_process")) {
    options.find("in_process")
        ->fail(
            "is for LibTorch's worker; to debug a Python model, call it from a script of your own");
  }
  return engine;
}

}  // namespace userbench::cpu
