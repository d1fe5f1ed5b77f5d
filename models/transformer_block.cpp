#include "models/transformer_block.hpp"

namespace userbench {
namespace {

class TransformerBlock : public Layer {
 public:
  TransformerBlock(const Blueprint& blueprint, const BlockStyle& style)
      : Layer("TransformerBlock"), style_(style), heads_(blueprint.size("heads")) {
    const Size width = blueprint.size("width");
    for (const std::string& path : style.query_key_value) {
      projections_.push_back(
          attach(path, style.make_linear(width, 3 * width / std::ssize(style.query_key_value))));
    }
    output_ = attach(style.attention_output, style.make_linear(width, width));
    attention_norm_ = attach(style.attention_norm, layer_norm(width, style.eps));
    expand_ = attach(style.expand, style.make_linear(width, blueprint.size("hidden")));
    contract_ = attach(style.contract, style.make_linear(blueprint.size("hidden"), width));
    mlp_norm_ = attach(style.mlp_norm, layer_norm(width, style.eps));
  }

  Tensor forward(const Tensor& input) override {
    const ModuleScope scope(*this);
    const Tensor attended =
        with_skip(input, *attention_norm_, [this](const Tensor& x) { return attend(x); });
    return with_skip(attended, *mlp_norm_, [this](const Tensor& x) {
      const Tensor hidden = torch::gelu(expand_->forward(x), style_.gelu);
      return contract_->forward(hidden);
    });
  }

 private:
  template <class Sublayer>
  Tensor with_skip(const Tensor& x, Layer& norm, const Sublayer& sublayer) {
    const Tensor sum = x + torch::dropout(sublayer(style_.norm_first ? norm.forward(x) : x),
                                          style_.dropout, is_training());
    return style_.norm_first ? sum : norm.forward(sum);
  }

  Tensor attend(const Tensor& x) {
    std::vector<Tensor> parts;
    parts.reserve(projections_.size());
    for (const LayerPtr& projection : projections_) parts.push_back(projection->forward(x));
    if (parts.size() == 1) parts = parts.front().chunk(3, -1);
    for (Tensor& part : parts) part = part.unflatten(-1, {heads_, -1}).transpose(1, 2);
    const double dropout = is_training() ? style_.dropout : 0;
    const Tensor mixed = style_.cache != nullptr
                             ? style_.cache->attend(*this, parts[0], parts[1], parts[2], dropout)
                             : torch::scaled_dot_product_attention(parts[0], parts[1], parts[2],
                                                                   std::nullopt, dropout);
    return output_->forward(mixed.transpose(1, 2).flatten(2));
  }

  BlockStyle style_;
  Size heads_;
  std::vector<LayerPtr> projections_;
  LayerPtr output_;
  LayerPtr attention_norm_;
  LayerPtr expand_;
  LayerPtr contract_;
  LayerPtr mlp_norm_;
};

}  // namespace

SequencePtr transformer_blocks(const Blueprint& blueprint, const BlockStyle& style) {
  SequencePtr blocks = sequence();
  for (Size layer = 0; layer < blueprint.size("layers"); ++layer)
    blocks->add(std::make_shared<TransformerBlock>(blueprint, style));
  return blocks;
}

Tensor embedding_table(torch::IntArrayRef shape) { return torch::empty(shape).normal_(0, 0.02); }

Tensor embed_tokens(const Tensor& tokens, const Tensor& words, const Tensor& positions,
                    Size first) {
  TORCH_CHECK(tokens.size(1) <= positions.size(0), "a sequence of ", tokens.size(1),
              " tokens is longer than the model's ", positions.size(0),
              " positions; lower --dim seq, or raise 'positions' in the model's YAML");
  return torch::embedding(words, tokens) + positions.slice(0, first, first + tokens.size(1));
}

}  // namespace userbench
