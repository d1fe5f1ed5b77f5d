#include "models/families.hpp"
#include "models/transformer_block.hpp"

namespace userbench {
namespace {

class VisionTransformer : public Network {
 public:
  explicit VisionTransformer(const Blueprint& blueprint) {
    const Size width = blueprint.size("width");
    const Size patch = blueprint.size("patch");
    const Sizes& image = blueprint.inputs.at(0).shape;
    class_token_ = attach("cls_token", embedding_table({1, 1, width}));
    positions_ =
        attach("pos_embed",
               embedding_table({1, ((image.at(2) / patch) * (image.at(3) / patch)) + 1, width}));
    patches_ = attach(
        "patch_embed.proj",
        conv(
            {.in = 3, .out = width, .kernel = patch, .stride = patch, .bias = true, .padding = 0}));
    const BlockStyle style{{"attn.qkv"}, "attn.proj", "norm1", "mlp.fc1", "mlp.fc2", "norm2", 1e-6};
    blocks_ = attach("blocks", transformer_blocks(blueprint, style));
    norm_ = attach("norm", layer_norm(width, style.eps));
    head_ = attach("head", linear(width, blueprint.size("classes")));
    // The weights go through a temporary, as in timm. Freeing one raises the size up to which glibc
    // keeps free memory; without that, each block's activations are returned and faulted in again.
    for (const Tensor& weight : parameters())
      if (weight.dim() == 2) weight.detach().copy_(embedding_table(weight.sizes()));
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    Tensor x = patches_->forward(inputs.at(0)).flatten(2).transpose(1, 2);
    x = torch::cat({class_token_.expand({x.size(0), -1, -1}), x}, 1) + positions_;
    return {head_->forward(norm_->forward(blocks_->forward(x)).select(1, 0))};
  }

 private:
  Tensor class_token_;
  Tensor positions_;
  LayerPtr patches_;
  LayerPtr blocks_;
  LayerPtr norm_;
  LayerPtr head_;
};

}  // namespace

NetworkPtr make_vit(const Blueprint& blueprint) {
  return std::make_shared<VisionTransformer>(blueprint);
}

}  // namespace userbench
