#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// These functions work on Callgrind's names, which read "file:function [library]".
namespace userbench {

/// Names code without symbols after `owner`: the function that calls it, or its library.
std::string unnamed_code_of(std::string_view owner);

/// Whether the function belongs to the dynamic loader or to an allocator.
bool is_noisy_function(std::string_view name);

/// Removes the library, and the part of the file's path that depends on the build.
std::string standard_name(std::string_view name);

/// The function alone, without its parameters and template arguments.
std::string brief_name(std::string_view name);

/// Returns the name if it fits, or else its brief name, with the middle cut out if need be.
std::string fit_name(std::string_view name, std::size_t width);

}  // namespace userbench
