#include <limits>

#include "models/families.hpp"
#include "models/linear.hpp"
#include "models/transformer_block.hpp"

namespace userbench {
namespace {

BlockStyle gpt_style() {
  return {{"attn.c_attn"}, "attn.c_proj", "ln_1", "mlp.c_fc", "mlp.c_proj", "ln_2"};
}

BlockStyle with_cache(BlockStyle style, KeyValueCache& cache) {
  style.cache = &cache;
  return style;
}

/// The head shares its weight with the word embeddings.
class CausalLanguageModel : public LanguageModel {
 public:
  CausalLanguageModel(const Blueprint& blueprint, const BlockStyle& style)
      : words_(attach("transformer.wte.weight",
                      embedding_table({blueprint.size("vocabulary"), blueprint.size("width")}))),
        positions_(attach("transformer.wpe.weight",
                          embedding_table({blueprint.size("positions"), blueprint.size("width")}))),
        blocks_(attach("transformer.h", transformer_blocks(blueprint, with_cache(style, cache())))),
        norm_(attach("transformer.ln_f", layer_norm(blueprint.size("width"), style.eps))),
        head_(attach("lm_head", std::make_shared<Linear>(words_, Tensor(), Linear::Weight::kTied))),
        dropout_(style.dropout) {}

  Layer& head() override { return *head_; }

 protected:
  Tensor features(const Tensor& tokens) override {
    const Tensor embedded = embed_tokens(tokens, words_, positions_, cache().position());
    return norm_->forward(blocks_->forward(torch::dropout(embedded, dropout_, is_training())));
  }

 private:
  Tensor words_;
  Tensor positions_;
  LayerPtr blocks_;
  LayerPtr norm_;
  LayerPtr head_;
  double dropout_;
};

/// Returns the last position's logits. In eval it generates tokens, with no key-value cache, and
/// returns those too.
class TextGenerator : public CausalLanguageModel {
 public:
  explicit TextGenerator(const Blueprint& blueprint)
      : CausalLanguageModel(blueprint, gpt_style()), new_tokens_(blueprint.size("generate")) {}

  std::vector<Tensor> run(torch::TensorList inputs) override {
    Tensor tokens = inputs.at(0);
    if (is_training()) return {next_logits(tokens)};
    Tensor last;
    for (Size i = 0; i < new_tokens_; ++i) {
      last = next_logits(tokens);
      tokens = torch::cat({tokens, sample(last)}, 1);
    }
    return {last, tokens};
  }

 private:
  Tensor next_logits(const Tensor& tokens) {
    return head().forward(features(tokens).select(1, -1));
  }

  static Tensor sample(const Tensor& scores) {
    constexpr double kTemperature = 0.8;
    constexpr Size kCandidates = 200;
    const Tensor cutoff =
        std::get<0>(scores.topk(std::min(kCandidates, scores.size(1)))).slice(1, -1);
    const Tensor likeliest =
        (scores / kTemperature)
            .masked_fill(scores < cutoff, -std::numeric_limits<double>::infinity());
    return likeliest.softmax(-1).multinomial(1);
  }

  Size new_tokens_;
};

}  // namespace

NetworkPtr make_gpt2(const Blueprint& blueprint) {
  BlockStyle style = gpt_style();
  style.dropout = 0.1;
  style.gelu = "tanh";
  style.make_linear = transposed_linear;
  return std::make_shared<CausalLanguageModel>(blueprint, style);
}

NetworkPtr make_nanogpt(const Blueprint& blueprint) {
  return std::make_shared<TextGenerator>(blueprint);
}

}  // namespace userbench
