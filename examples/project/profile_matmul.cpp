#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>

#include <iostream>
#include <userbench/pool_allocator.hpp>
#include <userbench/profiler.hpp>

int main() {
  userbench::use_pool_allocator();
  const at::Tensor matrix = at::rand({256, 256});
  userbench::Profiler profiler({.flops = true});
  at::mm(matrix, matrix);
  std::cout << profiler.table();
}
