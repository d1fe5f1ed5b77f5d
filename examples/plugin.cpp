// A model and a custom operator for userbench:
//
//   scripts/build_plugin examples/plugin.cpp gated.so
//   scripts/userbench run cpu --plugin gated.so --model gated_mlp --input 64x256 --profile

#include <torch/library.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

#include <userbench/plugin.hpp>

namespace example {

namespace nn = torch::nn;
using torch::Tensor;

static Tensor swiglu(const Tensor& input) {
  const std::vector<Tensor> halves = input.chunk(2, -1);
  return torch::silu(halves[0]) * halves[1];
}

class GatedMlp : public nn::Module {
 public:
  GatedMlp(std::int64_t width, std::int64_t classes)
      : norm_(register_module("norm", nn::LayerNorm(nn::LayerNormOptions({width})))),
        up_(register_module("up", nn::Linear(width, 8 * width))),
        down_(register_module("down", nn::Linear(4 * width, classes))) {}

  Tensor forward(const Tensor& input) {
    const userbench::ModuleScope scope(*this);  // optional; see docs/profiling.md
    return down_(swiglu(up_(norm_(input))));
  }

 private:
  nn::LayerNorm norm_;
  nn::Linear up_;
  nn::Linear down_;
};

}  // namespace example

USERBENCH_MODEL("gated_mlp", std::make_shared<example::GatedMlp>(/*width=*/256, /*classes=*/10));

// TorchScript files that call torch.ops.example.swiglu load with this plugin too.
TORCH_LIBRARY(example, library) { library.def("swiglu", example::swiglu); }
