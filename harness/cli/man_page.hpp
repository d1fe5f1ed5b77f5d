#pragma once

#include <string>

#include "cli/commands.hpp"

// The man page, in roff. Each command prints its own part, from the options that it really takes.
namespace userbench::cli {

/// In place of a command's words, asks for its part.
inline constexpr const char* kManFlag = "--man";

std::string man_page_head();
std::string man_page_part(const Syntax& syntax);
std::string man_page_tail();

}  // namespace userbench::cli
