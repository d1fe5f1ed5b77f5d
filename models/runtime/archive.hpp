#pragma once

#include <ATen/core/ivalue.h>

#include <string>

#include "engines/libtorch/workload.hpp"
#include "models/spec/model_config.hpp"

// The zip files that PyTorch saves. Each function throws with the fix when a file is not what it
// should be.
namespace userbench {

/// Appends those that `value` is or holds, in order.
void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors);

/// Those of a saved tensor, tuple, list or dict; none if the archive is anything else.
std::vector<at::Tensor> read_saved_tensors(const std::string& file);

void check_model_archive(const std::string& file, ModelFormat format);

/// What torch.save wrote of one tensor, or of a plain dict of them.
at::Tensor read_tensor(const std::string& file);
NamedTensors read_tensor_dict(const std::string& file);

}  // namespace userbench
