#include <cmath>

#include "models/families.hpp"

namespace userbench {
namespace {

/// Takes dense features, and ids of the shape [tables, batch, ids for each sample].
class Recommender : public Network {
 public:
  explicit Recommender(const Blueprint& blueprint) {
    Sizes bottom = blueprint.sizes("bottom");
    const Size tables = blueprint.inputs.at(1).shape.at(0);
    const Size rows = blueprint.size("rows");
    const double bound = 1 / std::sqrt(static_cast<double>(rows));
    for (Size table = 0; table < tables; ++table) {
      tables_.push_back(attach("emb_l." + std::to_string(table) + ".weight",
                               torch::empty({rows, bottom.back()}).uniform_(-bound, bound)));
    }
    pairs_ = torch::tril_indices(tables + 1, tables + 1, -1).unbind();
    Sizes top = blueprint.sizes("top");
    top.insert(top.begin(), bottom.back() + pairs_.front().size(0));
    bottom.insert(bottom.begin(), blueprint.inputs.at(0).shape.back());
    bottom_ = attach("bot_l", perceptron(bottom, true));
    top_ = attach("top_l", perceptron(top, false));
  }

  std::vector<Tensor> run(torch::TensorList inputs) override {
    const Tensor& ids = inputs.at(1);
    const Tensor offsets = torch::arange(ids.size(1), ids.options()) * ids.size(2);
    std::vector<Tensor> features{bottom_->forward(inputs.at(0))};
    for (const Tensor& table : tables_) {
      const Tensor own_ids = ids.select(0, std::ssize(features) - 1).flatten();
      features.push_back(std::get<0>(
          torch::embedding_bag(table, own_ids, offsets, false, /*mode: sum*/ 0, /*sparse=*/true)));
    }
    const Tensor stacked = torch::stack(features, 1);
    const Tensor products = stacked.bmm(stacked.transpose(1, 2))
                                .index({torch::indexing::Slice(), pairs_[0], pairs_[1]});
    return {top_->forward(torch::cat({features.front(), products}, 1))};
  }

 private:
  std::vector<Tensor> tables_;
  /// The rows and columns of each pair of features.
  std::vector<Tensor> pairs_;
  LayerPtr bottom_;
  LayerPtr top_;
};

}  // namespace

NetworkPtr make_dlrm(const Blueprint& blueprint) {
  return std::make_shared<Recommender>(blueprint);
}

}  // namespace userbench
