#pragma once

#include "models/runtime/model.hpp"

namespace userbench {

std::unique_ptr<Model> load_script_model(const std::string& file, const std::string& method,
                                         bool training);
std::unique_ptr<Model> load_lite_model(const std::string& file, const std::string& method);

/// Traces `model` on `inputs`, unless it is TorchScript already, then optimises it as `style` says.
std::unique_ptr<Model> as_torchscript(Model& model, const Values& inputs, const RunStyle& style,
                                      bool training);

}  // namespace userbench
