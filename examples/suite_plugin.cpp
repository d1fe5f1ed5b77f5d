// A suite of microbenchmarks for userbench:
//
//   scripts/build_plugin examples/suite_plugin.cpp activations.so
//   scripts/userbench run activations --plugin activations.so
//   scripts/userbench run activations --plugin activations.so --callgrind

#include <ATen/core/Tensor.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/silu.h>

#include <userbench/suite.hpp>

USERBENCH_CASE("activations", "silu", [](userbench::Bench& bench) {
  const at::Tensor x = at::rand({1024});
  bench.bytes = 2.0 * static_cast<double>(x.nbytes());  // optional; gives GB/s
  bench.run([&] { return at::silu(x); });
});

USERBENCH_CASE("activations", "silu_unfused", [](userbench::Bench& bench) {
  const at::Tensor x = at::rand({1024});
  bench.run([&] { return x.mul(x.sigmoid()); });
});

// A plugin can also add to the gate: userbench run instruction-count --plugin activations.so
USERBENCH_CASE("instruction-count", "example-silu", [](userbench::Bench& bench) {
  const at::Tensor x = at::rand({4});
  bench.run([&] { return at::silu(x); });
});
