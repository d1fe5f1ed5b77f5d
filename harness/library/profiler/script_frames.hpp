#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace torch::jit::mobile {
class Module;
}

namespace userbench {

/// A call in a TorchScript or lite model.
struct ScriptFrame {
  /// The module's last name; empty unless the call enters another module.
  std::string instance;
  /// The class of the module that it runs in; empty in a free function.
  std::string type;
  std::string function;
  /// Such as "resnet.py(147)", where known.
  std::string location;
};

/// From the outermost inwards.
using ScriptFrames = std::vector<ScriptFrame>;

/// From entries such as "layer1(Sequential)::forward".
ScriptFrames parse_hierarchy(const std::vector<std::string>& entries);

/// Of the TorchScript that this thread is running, if any.
ScriptFrames current_script_frames(bool with_locations);

ScriptFrames lite_frames(const torch::jit::mobile::Module& model, std::int64_t debug_handle);

/// The innermost `depth`, from the innermost outwards and one to a line.
std::string script_stack(const ScriptFrames& frames, int depth);

}  // namespace userbench
