#pragma once

#include <ATen/core/ivalue.h>

#include <string>

#include "library/tensors/named_tensors.hpp"
#include "models/spec/model_config.hpp"

// These functions read the zip files that PyTorch saves. If a file is not what it should be, each
// throws an error that says how to fix it.
namespace userbench {

/// Reads any value that torch.save wrote, with its tensors on the CPU.
c10::IValue read_saved_value(const std::string& file);

/// Returns the device that the file's tensors were saved from, as "cuda:0"; empty for the CPU.
std::string saved_device(const std::string& file);

bool has_quantized_layers(const std::string& file);

/// Returns one of the files in an archive, or no text if it has none of that name.
std::string read_record(const std::string& file, const std::string& name);

/// Reads the tensors of a saved tensor, tuple, list or dict. Any other archive gives none.
std::vector<at::Tensor> read_saved_tensors(const std::string& file);

void check_model_archive(const std::string& file, ModelFormat format);

/// Checks that the file has all the bytes of the tensors that were read from it. LibTorch takes a
/// tensor's size from its description, and would read past a record that is too short.
void require_whole_records(const std::string& file, const std::vector<at::Tensor>& tensors);

/// These read what torch.save wrote: one tensor, or a plain dict of tensors.
at::Tensor read_tensor(const std::string& file);
NamedTensors read_tensor_dict(const std::string& file);

}  // namespace userbench
