#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <sstream>

#include "userbench/timer.hpp"

// How CopyIfCallgrind takes LibTorch's values to the counted process.
namespace userbench::timer_detail {

void save(const at::Tensor& tensor, std::string& bytes) {
  const std::vector<char> archive = torch::jit::pickle_save(tensor);
  bytes.assign(archive.begin(), archive.end());
}

void load(at::Tensor& tensor, const std::string& bytes) {
  tensor = torch::jit::pickle_load({bytes.begin(), bytes.end()}).toTensor();
}

void save(const torch::jit::Module& module, std::string& bytes) {
  std::ostringstream archive;
  module.save(archive);
  bytes = std::move(archive).str();
}

void load(torch::jit::Module& module, const std::string& bytes) {
  std::istringstream archive(bytes);
  module = torch::jit::load(archive);
}

}  // namespace userbench::timer_detail
