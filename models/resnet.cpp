#include "models/resnet.hpp"

#include <torch/nn/init.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>

namespace userbench {
namespace {

namespace nn = torch::nn;
using torch::Tensor;

struct ConvShape {
  std::int64_t out_channels;
  std::int64_t kernel;
  std::int64_t stride = 1;
  std::int64_t groups = 1;
};

nn::Conv2d padded_conv(std::int64_t in_channels, const ConvShape& shape) {
  return nn::Conv2d(nn::Conv2dOptions(in_channels, shape.out_channels, shape.kernel)
                        .stride(shape.stride)
                        .padding(shape.kernel / 2)
                        .groups(shape.groups)
                        .bias(false));
}

/// Normalised convolutions, added to the input or to a projection of it that has their shape.
class ResidualBlock : public nn::Module {
 public:
  ResidualBlock(std::int64_t in_channels, const std::vector<ConvShape>& branch,
                std::int64_t stride) {
    const std::int64_t out_channels = branch.back().out_channels;
    if (stride != 1 || in_channels != out_channels) {
      downsample_ = nn::Sequential(padded_conv(in_channels, {out_channels, 1, stride}),
                                   nn::BatchNorm2d(out_channels));
    }
    for (const ConvShape& shape : branch) {
      const std::string number = std::to_string(convs_.size() + 1);
      convs_.emplace_back(register_module("conv" + number, padded_conv(in_channels, shape)));
      norms_.emplace_back(register_module("bn" + number, nn::BatchNorm2d(shape.out_channels)));
      in_channels = shape.out_channels;
    }
    if (downsample_) register_module("downsample", downsample_);
  }

  Tensor forward(const Tensor& input) {
    Tensor x = input;
    for (std::size_t i = 0; i < convs_.size(); ++i) {
      if (i > 0) x.relu_();
      x = convs_[i](x);
      x = norms_[i](x);
    }
    return x.add_(downsample_ ? downsample_->forward(input) : input).relu_();
  }

 private:
  std::vector<nn::Conv2d> convs_;
  std::vector<nn::BatchNorm2d> norms_;
  nn::Sequential downsample_{nullptr};
};

std::vector<ConvShape> branch_of(const Parameters& parameters, std::int64_t planes,
                                 std::int64_t stride) {
  if (parameters.word("block") == "basic") return {{planes, 3, stride}, {planes, 3}};
  const std::int64_t groups = parameters.size("groups");
  const std::int64_t inner = planes * parameters.size("width_per_group") / 64 * groups;
  return {{inner, 1}, {inner, 3, stride, groups}, {planes * 4, 1}};
}

class ResNet : public Network {
 public:
  explicit ResNet(const Parameters& parameters) {
    std::int64_t planes = parameters.size("width");
    std::int64_t channels = planes;
    conv1_ = register_module("conv1", padded_conv(3, {channels, 7, 2}));
    bn1_ = register_module("bn1", nn::BatchNorm2d(channels));
    for (const std::int64_t blocks : parameters.sizes("layers")) {
      nn::Sequential stage;
      for (std::int64_t block = 0; block < blocks; ++block) {
        const std::int64_t stride = block == 0 && !stages_.empty() ? 2 : 1;
        const std::vector<ConvShape> branch = branch_of(parameters, planes, stride);
        stage->push_back(std::make_shared<ResidualBlock>(channels, branch, stride));
        channels = branch.back().out_channels;
      }
      stages_.emplace_back(register_module("layer" + std::to_string(stages_.size() + 1), stage));
      planes *= 2;
    }
    fc_ = register_module("fc", nn::Linear(channels, parameters.size("classes")));
    for (const auto& module : modules(/*include_self=*/false)) {
      if (auto* conv = module->as<nn::Conv2d>())
        nn::init::kaiming_normal_(conv->weight, 0, torch::kFanOut, torch::kReLU);
    }
  }

  Tensor run(torch::TensorList inputs) override {
    Tensor x = conv1_(inputs.at(0));
    x = bn1_(x).relu_();
    x = torch::max_pool2d(x, {3, 3}, {2, 2}, {1, 1});
    for (nn::Sequential& stage : stages_) x = stage->forward(x);
    // nn::Linear's own forward bypasses aten::linear, which profiles from Python show.
    return torch::linear(torch::adaptive_avg_pool2d(x, {1, 1}).flatten(1), fc_->weight, fc_->bias);
  }

 private:
  nn::Conv2d conv1_{nullptr};
  nn::BatchNorm2d bn1_{nullptr};
  std::vector<nn::Sequential> stages_;
  nn::Linear fc_{nullptr};
};

}  // namespace

std::shared_ptr<Network> make_resnet(const Parameters& parameters) {
  return std::make_shared<ResNet>(parameters);
}

}  // namespace userbench
