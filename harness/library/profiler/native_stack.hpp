#pragma once

#include <string>
#include <string_view>

namespace userbench {

/// This thread's return addresses, as bytes. It takes a few microseconds.
std::string capture_native_stack();

/// The model's own frames among them: the innermost `depth`, one to a line. The first call reads
/// debug information, which takes a moment.
std::string resolve_native_stack(std::string_view captured, int depth);

/// "resnet.cpp(41): forward (Bottleneck)", or as much of that as is known.
std::string frame_line(std::string_view location, std::string_view function, std::string_view type);

/// "Conv2d" of "torch::nn::Conv2dImpl".
std::string short_class_name(std::string_view qualified);

}  // namespace userbench
