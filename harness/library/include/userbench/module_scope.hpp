#pragma once

#include <ATen/record_function.h>

#include <cstdint>

namespace torch::nn {
class Module;
}

namespace userbench {

/// Put this first in a `forward`, to tell the profiler exactly which operators are that module's:
///
///   const userbench::ModuleScope scope(*this);
///
/// It needs nothing but LibTorch, and costs a few nanoseconds while nothing is being profiled.
class ModuleScope {
 public:
  /// LibTorch hardly uses this kind of scope, so a profiler can recognise ours by the kind alone.
  static constexpr at::RecordScope kKind = at::RecordScope::STATIC_RUNTIME_MODEL;

  explicit ModuleScope(const torch::nn::Module& module) : record_(kKind) {
    if (!record_.isActive()) return;
    record_.setDebugHandle(reinterpret_cast<std::intptr_t>(&module));
    record_.before("nn::Module");
  }

 private:
  at::RecordFunction record_;
};

}  // namespace userbench
