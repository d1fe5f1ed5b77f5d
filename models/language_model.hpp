#pragma once

#include <unordered_map>

#include "models/network.hpp"

namespace userbench {

/// The keys and values of the tokens so far, for each attention layer. Until it is given room, it
/// keeps nothing, and every call starts a new text.
class KeyValueCache {
 public:
  /// Each layer takes all its room when it first attends, and never more.
  void reserve(Size tokens) { capacity_ = tokens; }
  void rewind() { position_ = 0; }
  void advance(Size tokens) { position_ += tokens; }
  /// Returns how many tokens come before those of the current call.
  [[nodiscard]] Size position() const { return position_; }
  [[nodiscard]] std::int64_t bytes() const;

  /// Lets each token attend to itself and all before it. The tensors are [batch, heads, tokens,
  /// width], and several query heads may share one head of keys. After the first call of a text,
  /// each has one token.
  Tensor attend(const Container& layer, const Tensor& queries, const Tensor& keys,
                const Tensor& values, double dropout = 0);

 private:
  Size capacity_ = 0;
  Size position_ = 0;
  std::unordered_map<const Container*, std::pair<Tensor, Tensor>> kept_;
};

/// A causal language model, which can take a text a token at a time.
class LanguageModel : public Network {
 public:
  /// Returns the logits of every position.
  std::vector<Tensor> run(torch::TensorList inputs) override {
    return {head().forward(features(inputs.at(0)))};
  }

  /// Goes on with the text in the cache, and returns the logits of the token that follows these.
  Tensor continue_with(const Tensor& tokens);

  KeyValueCache& cache() { return cache_; }
  /// Returns the layer that makes logits of features.
  virtual Layer& head() = 0;

 protected:
  virtual Tensor features(const Tensor& tokens) = 0;

 private:
  KeyValueCache cache_;
};

}  // namespace userbench
