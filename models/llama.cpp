#include <numbers>

#include "models/families.hpp"
#include "models/linear.hpp"
#include "models/transformer_block.hpp"

namespace userbench {
namespace {

LayerPtr projection(Size in, Size out) {
  return std::make_shared<Linear>(embedding_table({out, in}), Tensor());
}

class RmsNorm : public Layer {
 public:
  explicit RmsNorm(const Blueprint& blueprint)
      : Layer("LlamaRMSNorm"),
        weight_(attach("weight", torch::ones({blueprint.size("width")}))),
        eps_(blueprint.number("norm_eps")) {}

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    return torch::rms_norm(input, weight_.sizes(), weight_, eps_);
  }

 private:
  Tensor weight_;
  double eps_;
};

/// Turns each pair of a head's values by an angle that grows with the token's position.
class Rotary {
 public:
  explicit Rotary(const Blueprint& blueprint) {
    const Size width = blueprint.size("width") / blueprint.size("heads");
    Tensor speeds = 1 / torch::pow(blueprint.number("rope_theta"),
                                   torch::arange(0, width, 2, torch::kFloat) / width);
    if (const double factor = blueprint.number("rope_factor"); factor != 1) {
      // Llama 3 slows the pairs that turn only a few times in the context that it was trained on.
      const double low = blueprint.number("rope_low");
      const Tensor turns = speeds * blueprint.size("rope_positions") / (2 * std::numbers::pi);
      const Tensor kept = ((turns - low) / (blueprint.number("rope_high") - low)).clamp(0, 1);
      speeds = torch::lerp(speeds / factor, speeds, kept);
    }
    speeds_ = torch::cat({-speeds, speeds});
  }

  /// Returns the cosines and the sines for these positions. The first half of the sines is negated.
  [[nodiscard]] std::pair<Tensor, Tensor> at(Size first, Size count, at::ScalarType dtype) const {
    const Tensor angles = torch::arange(first, first + count, torch::kFloat).unsqueeze(1) * speeds_;
    return {angles.cos().to(dtype), angles.sin().to(dtype)};
  }

  static Tensor turn(const Tensor& x, const std::pair<Tensor, Tensor>& angles) {
    return torch::addcmul(x * angles.first, x.roll(x.size(-1) / 2, -1), angles.second);
  }

 private:
  Tensor speeds_;
};

class LlamaAttention : public Container {
 public:
  explicit LlamaAttention(const Blueprint& blueprint)
      : Container("LlamaAttention"),
        head_width_(blueprint.size("width") / blueprint.size("heads")) {
    const Size width = blueprint.size("width");
    const Size shared = head_width_ * blueprint.size("kv_heads");
    queries_ = attach("q_proj", projection(width, width));
    keys_ = attach("k_proj", projection(width, shared));
    values_ = attach("v_proj", projection(width, shared));
    output_ = attach("o_proj", projection(width, width));
  }

  Tensor attend(const Tensor& x, const std::pair<Tensor, Tensor>& angles, KeyValueCache& cache) {
    const ModuleScope scope(*this);
    const auto heads = [&](Layer& layer) {
      return layer.forward(x).unflatten(-1, {-1, head_width_}).transpose(1, 2);
    };
    const Tensor queries = Rotary::turn(heads(*queries_), angles);
    const Tensor keys = Rotary::turn(heads(*keys_), angles);
    const Tensor mixed = cache.attend(*this, queries, keys, heads(*values_));
    return output_->forward(mixed.transpose(1, 2).flatten(2));
  }

 private:
  Size head_width_;
  LayerPtr queries_;
  LayerPtr keys_;
  LayerPtr values_;
  LayerPtr output_;
};

class SwiGlu : public Layer {
 public:
  explicit SwiGlu(const Blueprint& blueprint)
      : Layer("LlamaMLP"),
        gate_(attach("gate_proj", projection(blueprint.size("width"), blueprint.size("hidden")))),
        up_(attach("up_proj", projection(blueprint.size("width"), blueprint.size("hidden")))),
        down_(attach("down_proj", projection(blueprint.size("hidden"), blueprint.size("width")))) {}

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    const Tensor gates = torch::silu(gate_->forward(input));
    return down_->forward(gates * up_->forward(input));
  }

 private:
  LayerPtr gate_;
  LayerPtr up_;
  LayerPtr down_;
};

class LlamaBlock : public Container {
 public:
  explicit LlamaBlock(const Blueprint& blueprint)
      : Container("LlamaDecoderLayer"),
        attention_(attach("self_attn", std::make_shared<LlamaAttention>(blueprint))),
        mlp_(attach("mlp", std::make_shared<SwiGlu>(blueprint))),
        attention_norm_(attach("input_layernorm", std::make_shared<RmsNorm>(blueprint))),
        mlp_norm_(attach("post_attention_layernorm", std::make_shared<RmsNorm>(blueprint))) {}

  Tensor apply_to(const Tensor& x, const std::pair<Tensor, Tensor>& angles, KeyValueCache& cache) {
    const ModuleScope scope(*this);
    const Tensor attended = x + attention_->attend(attention_norm_->forward(x), angles, cache);
    return attended + mlp_->forward(mlp_norm_->forward(attended));
  }

 private:
  std::shared_ptr<LlamaAttention> attention_;
  LayerPtr mlp_;
  LayerPtr attention_norm_;
  LayerPtr mlp_norm_;
};

class Llama : public LanguageModel {
 public:
  explicit Llama(const Blueprint& blueprint)
      : words_(attach("model.embed_tokens.weight",
                      embedding_table({blueprint.size("vocabulary"), blueprint.size("width")}))),
        rotary_(blueprint) {
    for (Size layer = 0; layer < blueprint.size("layers"); ++layer) {
      blocks_.push_back(
          attach("model.layers." + std::to_string(layer), std::make_shared<LlamaBlock>(blueprint)));
    }
    norm_ = attach("model.norm", std::make_shared<RmsNorm>(blueprint));
    head_ =
        attach("lm_head", blueprint.word("head") == "tied"
                              ? std::make_shared<Linear>(words_, Tensor(), Linear::Weight::kTied)
                              : projection(words_.size(1), words_.size(0)));
  }

  Layer& head() override { return *head_; }

 protected:
  Tensor features(const Tensor& tokens) override {
    Tensor x = torch::embedding(words_, tokens);
    const auto angles = rotary_.at(cache().position(), tokens.size(1), x.scalar_type());
    for (const auto& block : blocks_) x = block->apply_to(x, angles, cache());
    return norm_->forward(x);
  }

 private:
  Tensor words_;
  Rotary rotary_;
  std::vector<std::shared_ptr<LlamaBlock>> blocks_;
  LayerPtr norm_;
  LayerPtr head_;
};

}  // namespace

NetworkPtr make_llama(const Blueprint& blueprint) { return std::make_shared<Llama>(blueprint); }

}  // namespace userbench
