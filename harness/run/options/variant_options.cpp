#include "run/options/variant_options.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "engines/libtorch/abilities.hpp"
#include "run/python.hpp"

namespace userbench {
namespace {

/// Returns the engine's spelling of a value, after checking that it knows that value. It may know a
/// value only to refuse it.
std::string known_value(const Engine& engine, const std::string& key, const Value& value) {
  std::string word = lowercase(trim(value.text));
  if ((key == "precision" && word == kFullPrecision) || (key == "backend" && word == kEagerBackend))
    return word;
  const Abilities& abilities = engine.abilities();
  for (const Conflict& conflict : abilities.conflicts) {
    const bool is_of_value = conflict.with.empty() || conflict.with == kDeviceSetting;
    if (conflict.setting == key && is_of_value && conflict.covers(word)) return word;
  }
  if (!abilities.varies.contains(key))
    value.fail("this worker says that it has no such setting; drop it, or use another worker");
  return value.as_choice(key, offered_values(engine, key));
}

/// Replaces each of `cases` by a copy for each of an option's values.
void vary(std::vector<Settings>& cases, const Engine& engine, const Options& options,
          const std::string& key) {
  if (options.find(key) == nullptr) return;
  std::vector<Settings> product;
  for (const Settings& settings : cases) {
    for (const Value& value : options.all(key)) {
      // This is TorchBench's word for the model's own precision.
      if (key == "precision" && lowercase(value.text) == "bypass") {
        product.push_back(settings);
        continue;
      }
      const std::string word = known_value(engine, key, value);
      product.push_back(word == kEagerBackend ? settings : settings.with({{key, word}}));
    }
  }
  cases = std::move(product);
}

}  // namespace

OptionSpecs variant_options() {
  OptionSpecs specs{
      {"precision", 0, kList, kCase, "LIST",
       "Run in each of these precisions: fp32, bf16, fp16, int8, amp, amp_bf16 or, on a GPU, tf32 "
       "(default: the model's own)",
       "Variants"},
      {kKeptLayers, 0, kSingle, kCase, "LAYERS",
       "Keep these modules in fp32 while the rest run in a lower precision, as in head,blocks.0",
       "Variants"},
      {"channels_last", 0, kSwitch, kCase, "",
       "Store 4-D weights and inputs in the channels-last (NHWC) memory layout", "Variants"},
      {"inference_mode", 0, kSwitch, kCase, "",
       "Run eval steps in PyTorch's inference mode, instead of only turning gradients off",
       "Variants"},
      {"backend", 0, kList, kCase, "LIST",
       "Run on each of these backends: eager, torchscript, compile, aoti, onnxruntime or, on a "
       "GPU, "
       "cudagraph (default: eager)",
       "Variants"},
      {kFusedOptimizer, 0, kSwitch, kCase, "",
       "Pass fused=True to each Adam, AdamW, Adagrad and SGD that the Python code makes",
       "Variants"},
      {kLoaderWorkers, 0, kSingle, kCase, "N",
       "Give this many workers to each DataLoader that the Python code makes, unless they would "
       "repeat each other",
       "Variants"},
      {kPinMemory, 0, kSwitch, kCase, "",
       "Pass pin_memory=True to each DataLoader that the Python code makes", "Variants"}};
  return specs += libtorch_options();
}

OptionSpecs script_variant_options() {
  OptionSpecs specs = with_helps(
      variant_options(),
      {{"precision",
        "Run the script's models in each of these precisions: fp32, which leaves them as they are, "
        "amp_bf16 or, on a GPU, tf32"},
       {"backend",
        "Run the script's models on each of these backends: eager, which leaves them as they are, "
        "or compile"},
       {"channels_last",
        "Store the 4-D weights of the script's models in the channels-last (NHWC) memory layout"}});
  std::erase_if(
      specs, [](const OptionSpec& spec) { return !script_abilities().varies.contains(spec.key); });
  return specs;
}

std::vector<std::string> offered_values(const Engine& engine, const std::string& key) {
  const Abilities& abilities = engine.abilities();
  std::vector<std::string> values;
  if (abilities.varies.contains(key)) values = abilities.varies.at(key);
  for (const Conflict& conflict : abilities.conflicts)
    if (conflict.setting == key && conflict.with.empty() && conflict.needs_python)
      values += conflict.values;
  return values;
}

std::vector<Settings> read_variants(const Settings& base, const Engine& engine,
                                    const Options& options) {
  std::vector<Settings> all{base};
  Settings& shared = all.front();
  for (const OptionSpec& spec : variant_options()) {
    const Value* value = options.find(spec.key);
    if (value == nullptr || spec.kind == kList) continue;
    if (spec.key == kKeptLayers) {
      known_value(engine, spec.key, {"true", value->origin});
      shared.others[spec.key] = join(split(value->text, ','), ",");
    } else if (spec.key == kLoaderWorkers) {
      constexpr int kMostWorkers = 1024;
      known_value(engine, spec.key, {"true", value->origin});
      shared.others[spec.key] = std::int64_t{value->as_integer(0, kMostWorkers)};
    } else if (spec.kind != kSwitch) {
      shared = shared.with({{spec.key, known_value(engine, spec.key, *value)}});
    } else if (value->as_switch()) {
      known_value(engine, spec.key, {"true", value->origin});
      shared = shared.with({{spec.key, true}});
    }
  }
  vary(all, engine, options, "backend");
  vary(all, engine, options, "precision");
  return all;
}

FlagList flags_for(const Fields& settings) {
  return mapped(settings, [](const auto& setting) -> Flag {
    const auto& [key, value] = setting;
    const bool is_switch = std::holds_alternative<bool>(value);
    return {OptionSpec{.key = key}.flag(),
            is_switch ? std::nullopt : std::optional(to_text(value))};
  });
}

FlagList variant_flags(const Settings& settings) {
  const Fields values = settings.saved();
  FlagList flags;
  for (const OptionSpec& spec : variant_options()) {
    if (!values.contains(spec.key) || is_default_variant(to_text(values.at(spec.key)))) continue;
    flags += flags_for({{spec.key, values.at(spec.key)}});
  }
  return flags;
}

Settings without_variants(const Settings& settings) {
  Fields values = settings.saved();
  for (const OptionSpec& spec : variant_options()) values.erase(spec.key);
  Settings plain = Settings::from_saved(values);
  plain.precision = kFullPrecision;
  return plain;
}

}  // namespace userbench
