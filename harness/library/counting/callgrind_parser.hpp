#pragma once

#include <string_view>

#include "userbench/callgrind.hpp"

namespace userbench {

/// Parses the exclusive and inclusive counts of a Callgrind file; the caller fills in the rest. The
/// levels of a recursion count as one function. Code without a symbol, whose address means nothing
/// in another build, is named after the function of its library that calls it most, or else after
/// the library.
///
/// Throws an InputError that names `source` and the line, also when the file is cut off or its
/// costs do not add up to its total.
CallgrindStats parse_callgrind(std::string_view text, std::string_view source);

}  // namespace userbench
