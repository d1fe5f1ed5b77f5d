#include "library/profiler/script_frames.hpp"

#include <fmt/format.h>
#include <torch/csrc/jit/mobile/module.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/text.hpp"
#include "library/profiler/native_stack.hpp"

namespace userbench {
namespace {

/// A loaded model's ranges point into its archive's code, which maps back to the original Python.
std::string location_of(const torch::jit::SourceRange& range) {
  const auto place = range.findSourceRangeThatGenerated().value_or(range).file_line_col();
  if (!place) return "";
  return fmt::format("{}({})", std::filesystem::path(std::get<0>(*place)).filename().string(),
                     std::get<1>(*place));
}

}  // namespace

ScriptFrames parse_hierarchy(const std::vector<std::string>& entries) {
  ScriptFrames frames;
  for (const std::string& entry : entries) {
    const std::size_t open = entry.find('(');
    const std::size_t close = entry.find(")::", open);
    if (close == std::string::npos) continue;
    ScriptFrame& frame = frames.emplace_back(
        entry.substr(0, open), entry.substr(open + 1, close - open - 1), entry.substr(close + 3));
    const bool is_placeholder = frame.instance == "SELF" || frame.instance == "CALL_FUNCTION" ||
                                frame.instance.find("UNKNOWN") != std::string::npos;
    if (is_placeholder || frames.size() == 1) frame.instance.clear();
    if (frame.type.find("UNKNOWN") != std::string::npos) frame.type.clear();
  }
  return frames;
}

ScriptFrames current_script_frames(bool with_locations) {
  ScriptFrames frames = parse_hierarchy(torch::jit::currentModuleHierarchy());
  if (frames.empty() || !with_locations) return frames;
  std::vector<torch::jit::StackEntry> calls = torch::jit::currentCallstack();
  std::ranges::reverse(calls);
  for (std::size_t i = 0; i < std::min(calls.size(), frames.size()); ++i)
    frames[i].location = location_of(calls[i].range);
  return frames;
}

ScriptFrames lite_frames(const torch::jit::mobile::Module& model, std::int64_t debug_handle) {
  const auto& table = model.getDebugTable().getCallStackPtrMap();
  const auto found = table.find(debug_handle);
  if (found == table.end()) return {};
  const auto& [range, node, calls] = found->second;
  ScriptFrames frames{{.type = model._ivalue()->type()->name()->name(), .function = "forward"}};
  for (torch::jit::InlinedCallStackPtr call = calls; call;
       call = call->callee().value_or(torch::jit::InlinedCallStackPtr())) {
    frames.back().location = location_of(call->source_range());
    ScriptFrame& frame = frames.emplace_back(ScriptFrame{.function = call->function_name()});
    const auto& module = call->module_instance();
    if (!module) continue;
    if (module->instance_name() != "SELF") frame.instance = module->instance_name();
    if (module->class_type()) frame.type = module->class_type()->name()->name();
  }
  frames.back().location = location_of(range);
  return frames;
}

std::string script_stack(const ScriptFrames& frames, int depth) {
  std::vector<std::string> lines;
  for (const ScriptFrame& frame : frames | std::views::reverse | std::views::take(depth))
    lines.push_back(frame_line(frame.location, frame.function, frame.type));
  return join(lines, "\n");
}

}  // namespace userbench
