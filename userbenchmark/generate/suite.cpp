#include "userbenchmark/suite.hpp"

#include "models/spec/pretrained.hpp"
#include "os/machine/saved_peaks.hpp"
#include "run/planning/model_cases.hpp"
#include "run/planning/model_options.hpp"
#include "run/steps/step_driver.hpp"
#include "userbenchmark/generate/figures.hpp"

namespace userbench::generate {
namespace {

class GenerateDriver : public StepDriver {
 public:
  void measure(const CaseRun& run) override {
    const Limits limits = run.spec.settings.is_on_gpu()
                              ? Limits{}
                              : known_peaks().for_threads(run.spec.settings.threads.value_or(1));
    StepDriver::measure(run);
    std::vector<Series>& series = run.result.processes.back().series;
    if (run.result.processes.size() == 1 && !run.result.settings.is_on_gpu())
      run.result.notes += describe_limits(series, run.result.settings, limits);
    series = figures_of(series, run.result.settings);
  }

  [[nodiscard]] Series primary() const override { return decode_series(); }

  Turn take_turn(Instances& workers, const CaseSpec& spec, int count) override {
    Turn turn = StepDriver::take_turn(workers, spec, count);
    std::vector<Series> figures = figures_of(turn.series, spec.settings);
    if (const Series* memory = find_item(turn.series, quantity::kPeakMemory, &Series::name))
      figures.push_back(*memory);
    turn.series = std::move(figures);
    return turn;
  }
};

OptionSpecs generate_options() {
  OptionSpecs specs{{"prompt", 0, kList, kRun, "LIST",
                     "Start from a prompt of this many tokens (default: 128)", "Cases"},
                    {"tokens", 0, kSingle, kRun, "N",
                     "Generate this many tokens after the prompt (default: 32)", "Cases"}};
  return specs += with_helps(
             eval_options({"input", "dim", "plugin", "channels_last", "inference_mode", "no_ofi",
                           "fuser", kKeptLayers, "launcher", "launcher_args"}),
             {{"model",
               "Measure these language models: built-in ones, their YAMLs, or causal models of "
               "transformers, as in transformers:qwen2 or net.py:make (default: llama_135m)"},
              {"batch_size", "Generate this many texts at once (default: 1)"},
              {"backend",
               "Decode with each of these backends: eager, or compile with a static cache "
               "(default: eager)"},
              {"precision",
               "Run in each of these precisions: fp32, bf16, fp16 or int8 (default: fp32, or a "
               "Python model's own)"},
              {"nwarmup",
               "Run this many warm-up generations before timing (default: until their times "
               "settle)"},
              {"niter",
               "Time this many generations (default: until their median time is known "
               "precisely)"}});
}

/// Returns the model that a Hugging Face folder is for, or else the built-in Llama.
Value default_model(const Options& options) {
  const Value* weights = options.find("weights");
  if (weights == nullptr || !fs::is_directory(weights->as_path())) return {"llama_135m"};
  const std::string architecture = pretrained_architecture(*weights);
  if (architecture == "llama" || architecture == "gpt2")
    return {architecture == "llama" ? "llama_135m" : "hf_GPT2"};
  return {"transformers:" + fs::canonical(weights->as_path()).string()};
}

Axis length_axis(const char* key, int least) {
  constexpr int kLongestText = 10'000'000;
  return {key,
          [least](const Value& value) { return Scalar(value.as_integer(least, kLongestText)); }};
}

void require_generating(const CaseSpec& spec, const Options& /*options*/) {
  const ModelDefinition& model = *spec.subject.model;
  if (spec.settings.precision.starts_with("amp"))
    throw InputError("--precision: autocast would convert the weights for every token; use bf16");
  if (!spec.settings.backend.empty() && spec.settings.backend != kCompileBackend)
    throw InputError("--backend: {} has no cache to generate with; use eager or compile",
                     spec.settings.backend);
  if (!model.is_built_in() && model.file.empty()) return;  // only loading can tell
  if (!has_item(std::array{"llama", "gpt2", "nanogpt"}, model.architecture)) {
    throw InputError(
        "{} cannot generate, as it is not a causal language model with a cache; use llama_135m, "
        "hf_GPT2, or a causal model of transformers",
        spec.subject.name);
  }
  const auto count = [&](const char* key) {
    return field<std::int64_t>(spec.settings.others, key).value_or(0);
  };
  if (count("prompt") + count("tokens") > model.parameters.size("positions")) {
    throw InputError(
        "a prompt of {} and {} new tokens are past the context of {}, which is {}; lower --prompt "
        "or --tokens",
        count("prompt"), count("tokens"), spec.subject.name, model.parameters.size("positions"));
  }
}

std::vector<CaseSpec> plan_generations(const SuiteFile& given, const Options& flags,
                                       Problems& problems) {
  SuiteFile file = given;
  Options defaults;
  defaults.add({.key = "prompt"}, {"128"});
  defaults.add({.key = "tokens"}, {"32"});
  defaults.add({.key = "batch_size"}, {"1"});
  if (const Options all = file.options.overridden_by(flags);
      all.find("model") == nullptr && file.models.empty()) {
    defaults.add({.key = "model"}, default_model(all));
    // Other weights make it another model.
    if (const Value* weights = all.find("weights");
        weights != nullptr && fs::is_directory(weights->as_path()))
      defaults.add({.key = "name"},
                   {fs::canonical(weights->as_path()).filename(), weights->origin});
  }
  file.options = defaults.overridden_by(file.options);
  const Options options = file.options.overridden_by(flags);
  for (const Value& model : options.all("model")) {
    if (format_of(model.text)) model.fail("a saved model cannot generate, as it has no cache");
    if (fs::exists(model.as_path() / "config.json"))
      model.fail("give a Hugging Face folder as --weights {}", model.text);
  }
  return plan_models({.axes = {length_axis("prompt", 1), length_axis("tokens", 2)},
                      .shapes = ModelSuite::Shapes::kUnused,
                      .is_for_eval = true,
                      .complete = require_generating},
                     file, flags, problems);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return {.name = "generate",
          .description = "Measure a language model's prefill and decoding, in tokens a second",
          .options = generate_options(),
          .plan_cases = plan_generations,
          .make_driver = [] { return std::make_unique<GenerateDriver>(); }};
}

}  // namespace userbench::generate
