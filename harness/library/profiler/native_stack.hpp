#pragma once

#include <string>
#include <string_view>

namespace userbench {

/// Captures this thread's return addresses as bytes, which takes a few microseconds.
std::string capture_native_stack();

/// Names the innermost `depth` of the model's own frames, one to a line. The first call reads debug
/// information, which takes a moment.
std::string resolve_native_stack(std::string_view captured, int depth);

/// Formats a frame as "resnet.cpp(41): forward (Bottleneck)", or as much of that as is known.
std::string frame_line(std::string_view location, std::string_view function, std::string_view type);

/// Shortens "torch::nn::Conv2dImpl" to "Conv2d".
std::string short_class_name(std::string_view qualified);

}  // namespace userbench
