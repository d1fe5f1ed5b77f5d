#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Callgrind's names, which are "file:function [library]".
namespace userbench {

/// What stands for the functions without a symbol that `owner` calls, or that a library holds.
std::string unnamed_code_of(std::string_view owner);

/// Whether it is the dynamic loader's or an allocator's.
bool is_noisy_function(std::string_view name);

/// Without the library, and without the part of the file's path that depends on the build.
std::string standard_name(std::string_view name);

/// The function alone, without its parameters and template arguments.
std::string brief_name(std::string_view name);

/// The name if it fits, else the brief one, whose middle is left out if need be.
std::string fit_name(std::string_view name, std::size_t width);

}  // namespace userbench
