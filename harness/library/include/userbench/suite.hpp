#pragma once

// Adds microbenchmarks to a library that `userbench run SUITE --plugin lib.so` measures. It needs
// nothing but LibTorch:
//
//   USERBENCH_CASE("activations", "relu", [](userbench::Bench& bench) {
//     const at::Tensor x = at::rand({1024});
//     bench.run([&] { return x.relu(); });
//   });

#include <torch/version.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "userbench/timer.hpp"

// NOLINTBEGIN(bugprone-throwing-static-initialization): the function that may throw runs later
/// Registers a case of a suite. Its function runs in a fresh process, sets up, and calls run().
#define USERBENCH_CASE(suite, name, ...)                 \
  static const bool USERBENCH_CASE_NUMBER(__COUNTER__) = \
      ::userbench::suite_detail::add(suite, name, __VA_ARGS__)
#define USERBENCH_CASE_NUMBER(number) USERBENCH_CASE_VARIABLE(number)
#define USERBENCH_CASE_VARIABLE(number) userbench_case_##number
// NOLINTEND(bugprone-throwing-static-initialization)

namespace userbench {

/// A case hands the body to be measured to this object.
class Bench {
 public:
  explicit Bench(std::function<void(const Loop&)> measure) : measure_(std::move(measure)) {}

  /// Times or counts the body, as the flags say. Call it once.
  template <class Body>
  void run(Body body) {
    run_loop([&body](std::int64_t number) { timer_detail::repeat(number, body); });
  }
  /// Like run(), for a body that comes with its own loop.
  void run_loop(const Loop& loop) const { measure_(loop); }

  /// The work of one run. If these are set, the result includes GFLOP/s and GB/s.
  std::optional<double> flops;
  std::optional<double> bytes;
  /// The number of the model's parameters, if the case has a model.
  std::optional<std::int64_t> parameters;

 private:
  std::function<void(const Loop&)> measure_;
};

}  // namespace userbench

// These symbols are hidden, so that each library has a registry of its own.
#pragma GCC visibility push(hidden)
namespace userbench::suite_detail {

/// userbench looks for this in the file before it runs any of the library's code.
[[gnu::used, gnu::retain]] inline const char kMark[] =  // NOLINT(modernize-avoid-c-arrays)
    "userbench plugin for LibTorch " TORCH_VERSION;

struct Case {
  std::string suite;
  std::string name;
  std::function<void(Bench&)> run;
};

inline std::vector<Case>& registry() {
  static std::vector<Case> cases;
  return cases;
}

template <class Run>
bool add(const char* suite, const char* name, Run run) noexcept {
  registry().push_back({suite, name, std::move(run)});
  return true;
}

}  // namespace userbench::suite_detail
#pragma GCC visibility pop

extern "C" [[gnu::used, gnu::visibility("default")]] inline const void* userbench_cases_v1() {
  return &userbench::suite_detail::registry();
}
