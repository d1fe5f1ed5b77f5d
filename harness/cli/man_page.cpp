#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/commands.hpp"

namespace userbench::cli {
namespace {

std::string escaped(std::string text) {
  for (const auto& [from, to] : {std::pair{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", " "}})
    boost::replace_all(text, from, to);
  return "\\&" + text;  // so that a line may begin with a full stop or a quote
}

}  // namespace

std::string man_page_head() {
  return R"(.TH USERBENCH 1 "" "userbench )" USERBENCH_VERSION R"("
.nh
.ad l
.SH NAME
userbench \- benchmark and profile PyTorch models on LibTorch
.SH SYNOPSIS
.B userbench
.I COMMAND
.RI [ flags ]
.SH DESCRIPTION
Measures models and C++ code, says whether a change is real, and names the layer that caused it.
Results go to stdout, and progress and warnings to stderr. Start with
.PP
.B userbench run cpu \-\-model resnet50 \-\-profile
.SH COMMANDS
)";
}

std::string man_page_part(const Syntax& syntax) {
  std::string roff =
      fmt::format(".SS {}\n{}\n", escaped(syntax.usage), escaped(syntax.description));
  for (const OptionSpec& spec : syntax.options) {
    if (spec.help.empty()) continue;
    const std::string letter = spec.letter == 0 ? "" : fmt::format("-{}, ", spec.letter);
    roff += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escaped(letter + spec.flag()),
                        escaped(spec.value_name), escaped(spec.help));
  }
  return roff;
}

std::string man_page_tail() {
  return R"(.SH EXIT STATUS
0 if all is well, 1 for a regression, 2 for bad usage or input, 3 if a case failed or never ran,
and 128 + N after signal N.
.SH ENVIRONMENT
.TP
.B USERBENCH_CACHE
Where compiled snippets and the machine's peaks are kept; by default ~/.cache/userbench.
.TP
.BR CXX ", " USERBENCH_VALGRIND
The compiler and the Valgrind that timeit uses.
.SH FILES
.TP
.I results/
Where results go, unless \-\-results says otherwise.
.TP
.I share/userbench/configs/
The built-in models and suites, under the prefix of the installation.
.TP
.I share/doc/userbench/
The manual.
)";
}

}  // namespace userbench::cli
