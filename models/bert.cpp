#include "models/families.hpp"
#include "models/transformer_block.hpp"

namespace userbench {
namespace {

constexpr double kBertEps = 1e-12;
constexpr double kBertDropout = 0.1;

struct BertStyle {
  std::string embeddings;
  std::string blocks;
  BlockStyle block;
  std::string transform;
  std::string transform_norm;
  std::string decoder;
  std::string decoder_bias;
  bool has_token_types = false;
};

/// BERT with its masked-word head. The decoder shares its weight with the word embeddings.
class MaskedLanguageModel : public Network {
 public:
  MaskedLanguageModel(const Blueprint& blueprint, BertStyle style) {
    const Size width = blueprint.size("width");
    style.block.eps = kBertEps;
    style.block.dropout = kBertDropout;
    style.block.norm_first = false;
    words_ = attach(style.embeddings + ".word_embeddings.weight",
                    embedding_table({blueprint.size("vocabulary"), width}));
    positions_ = attach(style.embeddings + ".position_embeddings.weight",
                        embedding_table({blueprint.size("positions"), width}));
    if (style.has_token_types)
      types_ =
          attach(style.embeddings + ".token_type_embeddings.weight", embedding_table({2, width}));
    norm_ = attach(style.embeddings + ".LayerNorm", layer_norm(width, kBertEps));
    blocks_ = attach(style.blocks, transformer_blocks(blueprint, style.block));
    transform_ = attach(style.transform, linear(width, width));
    transform_norm_ = attach(style.transform_norm, layer_norm(width, kBertEps));
    decoder_ = attach(style.decoder, stateless("Linear", [this](const Tensor& x) {
                        return torch::linear(x, words_, decoder_bias_);
                      }));
    decoder_bias_ = attach(style.decoder_bias, torch::zeros({blueprint.size("vocabulary")}));
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    Tensor x = embed_tokens(inputs.at(0), words_, positions_);
    if (types_.defined()) x = x + types_.select(0, 0);
    x = blocks_->forward(torch::dropout(norm_->forward(x), kBertDropout, is_training()));
    x = transform_norm_->forward(torch::gelu(transform_->forward(x)));
    return {decoder_->forward(x)};
  }

 private:
  Tensor words_;
  Tensor positions_;
  Tensor types_;
  LayerPtr norm_;
  LayerPtr blocks_;
  LayerPtr transform_;
  LayerPtr transform_norm_;
  Tensor decoder_bias_;
  LayerPtr decoder_;
};

}  // namespace

NetworkPtr make_bert(const Blueprint& blueprint) {
  return std::make_shared<MaskedLanguageModel>(
      blueprint,
      BertStyle{.embeddings = "bert.embeddings",
                .blocks = "bert.encoder.layer",
                .block = {{"attention.self.query", "attention.self.key", "attention.self.value"},
                          "attention.output.dense",
                          "attention.output.LayerNorm",
                          "intermediate.dense",
                          "output.dense",
                          "output.LayerNorm"},
                .transform = "cls.predictions.transform.dense",
                .transform_norm = "cls.predictions.transform.LayerNorm",
                .decoder = "cls.predictions.decoder",
                .decoder_bias = "cls.predictions.bias",
                .has_token_types = true});
}

NetworkPtr make_distilbert(const Blueprint& blueprint) {
  return std::make_shared<MaskedLanguageModel>(
      blueprint, BertStyle{.embeddings = "distilbert.embeddings",
                           .blocks = "distilbert.transformer.layer",
                           .block = {{"attention.q_lin", "attention.k_lin", "attention.v_lin"},
                                     "attention.out_lin",
                                     "sa_layer_norm",
                                     "ffn.lin1",
                                     "ffn.lin2",
                                     "output_layer_norm"},
                           .transform = "vocab_transform",
                           .transform_norm = "vocab_layer_norm",
                           .decoder = "vocab_projector",
                           .decoder_bias = "vocab_projector.bias"});
}

}  // namespace userbench
