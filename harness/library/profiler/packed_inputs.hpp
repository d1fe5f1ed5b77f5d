#pragma once

#include <ATen/core/ivalue.h>

#include <string_view>

#include "trace/events/inputs.hpp"

namespace userbench {

/// Packs an operator's arguments into bytes that are quick to make and to compare. The bytes are
/// valid until this thread's next call.
std::string_view pack_inputs(c10::ArrayRef<const c10::IValue> inputs, bool with_values);

Inputs unpack_inputs(std::string_view bytes);

}  // namespace userbench
