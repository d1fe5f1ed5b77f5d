#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"

// LibTorch, if this process has it. Nothing here makes a program need it.
namespace userbench {

/// Sets LibTorch's compute threads for as long as it lives.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(int threads);
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;
  ~ThreadCountScope();

 private:
  std::optional<int> before_;
};

/// The calling thread's. Without LibTorch, gradients count as on.
bool records_gradients();
void set_records_gradients(bool records);
bool is_in_inference_mode();

/// Its version, file, build options and chosen kernels; empty without it.
Fields describe_loaded_libtorch();

/// The instruction set of its kernels, or else the widest that this process sees.
std::string instruction_set();

}  // namespace userbench
