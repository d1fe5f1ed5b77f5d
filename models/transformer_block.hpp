#pragma once

#include <string>
#include <vector>

#include "models/network.hpp"

namespace userbench {

/// What sets one family's transformer blocks apart from another's.
struct BlockStyle {
  /// One path for a fused projection, or three.
  std::vector<std::string> query_key_value;
  std::string attention_output;
  std::string attention_norm;
  std::string expand;
  std::string contract;
  std::string mlp_norm;
  double eps = 1e-5;
  double dropout = 0;
  /// Normalise a sublayer's input, and not the sum of it and the output.
  bool norm_first = true;
  bool causal = false;
  const char* gelu = "none";
  LayerPtr (*make_linear)(Size in, Size out) = linear;
};

/// The blueprint's "layers" blocks, of its "width", "heads" and "hidden".
SequencePtr transformer_blocks(const Blueprint& blueprint, const BlockStyle& style);

/// A table of embeddings, drawn small as transformers' are.
Tensor embedding_table(torch::IntArrayRef shape);

/// The embedding of each token plus that of its position.
Tensor embed_tokens(const Tensor& tokens, const Tensor& words, const Tensor& positions);

}  // namespace userbench
