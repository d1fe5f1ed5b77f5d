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
  /// The last name in the module's path; empty unless the call enters another module.
  std::string instance;
  /// The class of the module that the call runs in; empty in a free function.
  std::string type;
  std::string function;
  /// The file and line, such as "resnet.py(147)", if they are known.
  std::string location;
};

/// The frames run from the outermost inwards.
using ScriptFrames = std::vector<ScriptFrame>;

/// Parses entries such as "layer1(Sequential)::forward".
ScriptFrames parse_hierarchy(const std::vector<std::string>& entries);

/// The frames of the TorchScript code that this thread is running, if any.
ScriptFrames current_script_frames(bool with_locations);

ScriptFrames lite_frames(const torch::jit::mobile::Module& model, std::int64_t debug_handle);

/// Formats the innermost `depth` frames, from the innermost outwards and one to a line.
std::string script_stack(const ScriptFrames& frames, int depth);

}  // namespace userbench
