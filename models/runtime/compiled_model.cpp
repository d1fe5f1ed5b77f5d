#include "models/runtime/compiled_model.hpp"

#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdlib>

namespace userbench {
namespace {

class CompiledModel : public Model {
 public:
  explicit CompiledModel(const std::string& file) : package_(file) {}

  std::vector<at::Tensor> run(at::TensorList inputs) override { return package_.run(inputs.vec()); }

  [[nodiscard]] ModelMap map() const override {
    return {.module_note =
                "An AOTInductor package hides its modules; export the model as .pt to see them."};
  }

 private:
  torch::inductor::AOTIModelPackageLoader package_;
};

}  // namespace

std::unique_ptr<Model> load_compiled_model(const std::string& file) {
  // Without this check, a package treats any input as if it had the exported shape.
  setenv("AOTI_RUNTIME_CHECK_INPUTS", "1", /*overwrite=*/0);
  return std::make_unique<CompiledModel>(file);
}

}  // namespace userbench
