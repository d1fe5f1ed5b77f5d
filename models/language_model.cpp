#include "models/language_model.hpp"

namespace userbench {

std::int64_t KeyValueCache::bytes() const {
  std::size_t all = 0;
  for (const auto& [layer, kept] : kept_) all += kept.first.nbytes() + kept.second.nbytes();
  return static_cast<std::int64_t>(all);
}

Tensor KeyValueCache::attend(const Container& layer, const Tensor& queries, const Tensor& keys,
                             const Tensor& values, double dropout) {
  if (capacity_ > 0) {
    auto& [all_keys, all_values] = kept_[&layer];
    if (!all_keys.defined()) {
      all_keys = keys.new_zeros({keys.size(0), keys.size(1), capacity_, keys.size(3)});
      all_values = torch::zeros_like(all_keys);
    }
    all_keys.narrow(2, position_, keys.size(2)).copy_(keys);
    all_values.narrow(2, position_, keys.size(2)).copy_(values);
    if (position_ > 0) {
      // One token needs no mask, so the heads that share keys can pass for that many tokens.
      const Tensor grouped = queries.reshape({keys.size(0), keys.size(1), -1, keys.size(3)});
      return torch::scaled_dot_product_attention(grouped, all_keys.narrow(2, 0, position_ + 1),
                                                 all_values.narrow(2, 0, position_ + 1))
          .reshape(queries.sizes());
    }
  }
  return torch::scaled_dot_product_attention(queries, keys, values, std::nullopt, dropout,
                                             /*is_causal=*/true, std::nullopt,
                                             /*enable_gqa=*/queries.size(1) != keys.size(1));
}

Tensor LanguageModel::continue_with(const Tensor& tokens) {
  const ModuleScope scope(*this);
  const Tensor last = features(tokens).select(1, -1);
  cache_.advance(tokens.size(1));
  return head().forward(last);
}

}  // namespace userbench
