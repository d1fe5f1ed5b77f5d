#include "base/errors.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "compare/document.hpp"
#include "compare/render.hpp"
#include "results/reading.hpp"
#include "results/render.hpp"
#include "runner/profile_options.hpp"

namespace userbench::cli {

int show_command(const Words& words) {
  OptionSpecs options = view_options();
  options.push_back(json_option());
  const std::optional<Flags> flags = parse_command(
      {"show FILE [flags]", "Print a saved result or comparison as it was printed", options, 1, 1},
      words);
  if (!flags) return kExitOk;

  const std::string& file = flags->operands.front();
  const Json document = parse_json(read_file(file), file);
  if (is_comparison(document)) {
    emit(flags->options, render_comparison(parse_comparison(document, file)),
         dump_document(document));
    return kExitOk;
  }
  Result result = parse_result(document, file);
  result.view = read_view(flags->options, result.view);
  emit(flags->options, render_result(result), dump_document(document));
  print_warnings(result);
  return kExitOk;
}

}  // namespace userbench::cli
