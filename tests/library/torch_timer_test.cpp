#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>
#include <torch/csrc/jit/api/module.h>

// LibTorch has a macro of this name too.
#undef CHECK

#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/timer.hpp"
#include "userbench/fuzzer.hpp"
#include "userbench/timer.hpp"

namespace userbench {
namespace {

TEST_CASE("the thread count is set, recorded and restored, even after a throw") {
  at::set_num_threads(3);
  int seen = 0;
  CHECK(Timer({.num_threads = 2}, [&] { seen = at::get_num_threads(); })
            .timeit(1)
            .task_spec.num_threads == 2);
  CHECK(seen == 2);
  CHECK_THROWS(Timer({}, [] { throw std::runtime_error("no"); }).blocked_autorange());
  CHECK(at::get_num_threads() == 3);
}

TEST_CASE("a tensor and a TorchScript module cross into the counted process") {
  need_valgrind();
  torch::jit::Module module("Scale");
  module.register_buffer("weight", at::arange(4.0));
  module.define("def forward(self, x):\n  return (x * self.weight).sum()\n");
  const auto body = [](torch::jit::Module& model, const at::Tensor& x) {
    TORCH_CHECK(model.forward({x}).toTensor().item<float>() == 14 && at::get_num_threads() == 1);
  };
  const CallgrindStats stats =
      Timer({}, body, CopyIfCallgrind(module), CopyIfCallgrind(at::arange(4.0)))
          .collect_callgrind({.number = 10});
  const auto multiplies = [](const std::string& name) {
    return name.find("mul_Tensor") != std::string::npos;
  };
  CHECK(stats.stats(true).filter(multiplies).sum() > 10'000);
  CHECK(stats.isa != "AVX512");
}

TEST_CASE("a count is in the grad mode of its caller, as a time is") {
  need_valgrind();
  const auto body = [](const at::Tensor& x) {
    TORCH_CHECK(x.requires_grad() && !x.mul(x).requires_grad());
  };
  const Timer timer({}, body, CopyIfCallgrind(at::arange(4.0).set_requires_grad(true)));
  const at::NoGradGuard off;
  CHECK(timer.collect_callgrind({.number = 1}).counts() > 0);
  const c10::InferenceMode inference;
  CHECK_THROWS_WITH(timer.collect_callgrind(), Catch::Matchers::ContainsSubstring("in the body"));
}

TEST_CASE("a fuzzed tensor is made as it was drawn") {
  Fuzzer fuzzer(
      {{"n", LogUniform{1, 16}}, {"step", UniformInteger{1, 2}}, {"dims", UniformInteger{0, 4}}},
      {{.name = "x",
        .size = {"n", 3, "n"},
        .steps = {"step", 1, "step"},
        .dim_parameter = "dims",
        .dtype = "int32"}},
      {}, 7);
  for (const FuzzedSample& sample : fuzzer.take(100)) {
    const TensorProperties& drawn = sample.tensors.at("x");
    const at::Tensor x = drawn.make();
    REQUIRE(x.sizes().vec() == drawn.size);
    REQUIRE(x.is_contiguous() == drawn.is_contiguous());
    REQUIRE(x.scalar_type() == at::kInt);
    REQUIRE(x.min().item<int>() >= 1);
    REQUIRE(x.equal(drawn.make()));
  }
}

}  // namespace
}  // namespace userbench
