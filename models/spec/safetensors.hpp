#pragma once

#include <string>
#include <vector>

#include "models/spec/architectures.hpp"
#include "os/files/files.hpp"

// Tensors go from one engine to another as safetensors, a format that needs no runtime to read.
namespace userbench {

struct RawTensor {
  std::string name;
  /// PyTorch's name of the type, such as "float32".
  std::string dtype;
  Sizes shape;
  /// The values in row-major order.
  std::string bytes;
};

/// Returns the tensors in the order of the file's header. Throws an InputError if it is damaged.
std::vector<RawTensor> read_safetensors(const fs::path& file);
/// Returns the files of a Hugging Face folder, in order. Throws an InputError if it has none.
std::vector<fs::path> safetensors_in(const fs::path& folder);
void write_safetensors(const fs::path& file, const std::vector<RawTensor>& tensors);

}  // namespace userbench
