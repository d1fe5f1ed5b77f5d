#include "base/errors.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "results/documents.hpp"
#include "results/render.hpp"
#include "runner/run_options.hpp"

namespace userbench::cli {

int show_command(const Words& words) {
  OptionSpecs options = view_options();
  options.push_back(json_option());
  const std::optional<Flags> flags = parse_command(
      {"show FILE [flags]", "Print a saved result as it was printed", options, 1, 1}, words);
  if (!flags) return kExitOk;

  const std::string& file = flags->operands.front();
  const Json document = parse_json(read_file(file), file);
  Result result = parse_summary(document, file);
  result.view = read_view(flags->options, result.view);
  emit(flags->options, render_result(result), dump_document(document));
  print_warnings(result);
  return kExitOk;
}

}  // namespace userbench::cli
