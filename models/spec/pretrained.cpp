#include "models/spec/pretrained.hpp"

#include "base/json.hpp"
#include "os/files/destinations.hpp"

namespace userbench {
namespace {

/// Leaves out what is null, as transformers then takes its default.
Json config_in(const Value& folder) {
  const fs::path file = folder.as_path() / "config.json";
  if (!fs::is_regular_file(file)) folder.fail("{} has no config.json", folder.text);
  note_input(file);
  Json config = Json::object();
  config.merge_patch(parse_json(read_file(file), file.string()));
  if (!config.is_object() || !config.value("model_type", Json()).is_string())
    folder.fail("{} names no model_type", file.string());
  return config;
}

std::int64_t size_in(const Json& config, const char* key) {
  const std::int64_t size = config.at(key);
  if (size < 1) throw std::out_of_range(fmt::format("its {} is {}", key, size));
  return size;
}

void require_usual(const Json& config, const Json& usual) {
  for (const auto& [key, value] : usual.items())
    if (config.value(key, value) != value)
      throw std::out_of_range(fmt::format("its {} is {}", key, dump_line(config.at(key))));
}

Parameters llama_sizes(const Json& config) {
  // Where there are both, transformers takes the older key.
  Json rope = config.value("rope_scaling", Json::object());
  if (rope.empty()) rope = config.value("rope_parameters", rope);
  if (rope.contains("type")) rope["rope_type"] = Json(rope["type"]);
  const bool is_scaled = rope.value("rope_type", "") == "llama3";
  if (!is_scaled) require_usual(rope, {{"rope_type", "default"}});
  const std::int64_t heads = size_in(config, "num_attention_heads");
  const std::int64_t width = size_in(config, "hidden_size");
  require_usual(config, {{"hidden_act", "silu"},
                         {"attention_bias", false},
                         {"mlp_bias", false},
                         {"head_dim", width / heads}});
  return {
      {{"layers", size_in(config, "num_hidden_layers")},
       {"width", width},
       {"heads", heads},
       {"kv_heads",
        config.contains("num_key_value_heads") ? size_in(config, "num_key_value_heads") : heads},
       {"hidden", size_in(config, "intermediate_size")},
       {"vocabulary", size_in(config, "vocab_size")},
       {"positions", size_in(config, "max_position_embeddings")},
       {"head", config.value("tie_word_embeddings", false) ? "tied" : "separate"},
       {"norm_eps", config.value("rms_norm_eps", 1e-6)},
       {"rope_theta", rope.value("rope_theta", config.value("rope_theta", 10'000.0))},
       {"rope_factor", is_scaled ? rope.at("factor").get<double>() : 1},
       {"rope_low", rope.value("low_freq_factor", 1.0)},
       {"rope_high", rope.value("high_freq_factor", 4.0)},
       {"rope_positions", rope.value("original_max_position_embeddings", std::int64_t{8192})}}};
}

Parameters gpt2_sizes(const Json& config) {
  require_usual(config, {{"activation_function", "gelu_new"},
                         {"layer_norm_epsilon", 1e-5},
                         {"scale_attn_weights", true},
                         {"scale_attn_by_inverse_layer_idx", false},
                         {"tie_word_embeddings", true}});
  const std::int64_t width = size_in(config, "n_embd");
  return {{{"layers", size_in(config, "n_layer")},
           {"width", width},
           {"heads", size_in(config, "n_head")},
           {"hidden", config.value("n_inner", 4 * width)},
           {"vocabulary", size_in(config, "vocab_size")},
           {"positions", size_in(config, "n_positions")}}};
}

}  // namespace

std::string pretrained_architecture(const Value& folder) {
  return config_in(folder).at("model_type");
}

void adopt_pretrained_sizes(ModelDefinition& model, const Value& folder) {
  const Json config = config_in(folder);
  const std::string type = config.at("model_type");
  if (config.contains("quantization_config")) {
    folder.fail(
        "{} is quantized, and would run as if it were not; load it with from_pretrained in a "
        "function of your own",
        folder.text);
  }
  try {
    if (type != model.architecture || (type != "llama" && type != "gpt2"))
      throw std::out_of_range("its model_type is " + type);
    model.parameters = type == "llama" ? llama_sizes(config) : gpt2_sizes(config);
  } catch (const std::exception& error) {
    folder.fail("the built-in {0} cannot be this model, as {1}; use --model transformers:{2}",
                model.architecture, describe_json_error(error), folder.text);
  }
  for (InputSpec& input : model.inputs)
    input.range = {0, static_cast<double>(model.parameters.size("vocabulary"))};
}

}  // namespace userbench
