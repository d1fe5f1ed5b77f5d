#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "trace/events/timeline.hpp"

namespace userbench {

/// All the calls of one name that were reached by one path.
struct FlameFrame {
  Category category = Category::kAnnotation;
  std::int64_t total_ns = 0;
  std::map<std::string, FlameFrame> children;
};

/// Builds the graph of an attributed timeline's events and modules. The root has no name. The work
/// on a GPU is under the frame "GPU", by the phase, the modules and the operator that launched it.
FlameFrame flame_graph(const Timeline& timeline);

/// A line for each path, as in "step;forward;aten::mm 42", with its self time in microseconds.
std::string folded_stacks(const FlameFrame& root);

/// Draws the graph as an HTML page that needs no script and no network.
std::string flame_page(const FlameFrame& root, const std::string& title);

}  // namespace userbench
