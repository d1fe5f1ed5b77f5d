#pragma once

#include <string>
#include <vector>

#include "models/language_model.hpp"

namespace userbench {

/// What sets one family's transformer blocks apart from another's.
struct BlockStyle {
  /// The module path of a fused projection, or the paths of three separate ones.
  std::vector<std::string> query_key_value;
  std::string attention_output;
  std::string attention_norm;
  std::string expand;
  std::string contract;
  std::string mlp_norm;
  double eps = 1e-5;
  double dropout = 0;
  /// Whether to normalise a sublayer's input, rather than the sum of its input and output.
  bool norm_first = true;
  /// A causal block attends through this.
  KeyValueCache* cache = nullptr;
  const char* gelu = "none";
  LayerPtr (*make_linear)(Size in, Size out) = linear;
};

/// Builds as many blocks as the blueprint's "layers", sized by its "width", "heads" and "hidden".
SequencePtr transformer_blocks(const Blueprint& blueprint, const BlockStyle& style);

/// A table of embeddings with small random values, as transformers start with.
Tensor embedding_table(torch::IntArrayRef shape);

/// The embedding of each token plus that of its position, counted from `first`.
Tensor embed_tokens(const Tensor& tokens, const Tensor& words, const Tensor& positions,
                    Size first = 0);

}  // namespace userbench
