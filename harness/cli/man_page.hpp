#pragma once

#include <string>

#include "cli/commands.hpp"

// The man page, in roff. Each command prints its own part, from the options that it really takes.
namespace userbench::cli {

/// Given in place of a command's arguments, this flag asks the command for its part of the page.
inline constexpr const char* kManFlag = "--man";

std::string man_page_head();
std::string man_page_part(const Syntax& syntax);
std::string man_page_tail();

}  // namespace userbench::cli
