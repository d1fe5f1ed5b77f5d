#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/non_copyable.hpp"

// These functions use LibTorch if the process has it. None makes a program depend on it.
namespace userbench {

/// Sets LibTorch's number of compute threads for as long as this object lives.
class ThreadCountScope : NonCopyable {
 public:
  explicit ThreadCountScope(int threads);
  ~ThreadCountScope();

 private:
  std::optional<int> before_;
};

/// These get and set the calling thread's modes. Without LibTorch, gradients count as on.
bool records_gradients();
void set_records_gradients(bool records);
bool is_in_inference_mode();

/// Describes LibTorch's version, file, build options and chosen kernels; empty without LibTorch.
Fields describe_loaded_libtorch();

/// The instruction set of LibTorch's kernels, or else the widest that this process sees.
std::string instruction_set();

}  // namespace userbench
