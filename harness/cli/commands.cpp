#include "cli/commands.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "system/console.hpp"

namespace userbench::cli {

std::optional<Flags> parse_command(const Syntax& syntax, const Words& words) {
  const std::string usage = "userbench " + syntax.usage;
  Flags flags = parse_flags(syntax.options, words);
  if (flags.wants_help) {
    print_result(render_help(usage, syntax.description, syntax.options));
    return std::nullopt;
  }
  if (flags.operands.size() < syntax.fewest_operands)
    throw InputError("too few arguments; usage: " + usage);
  if (flags.operands.size() > syntax.most_operands) {
    throw InputError(
        fmt::format("unexpected argument '{}' (lists take commas, not spaces); usage: {}",
                    flags.operands[syntax.most_operands], usage));
  }
  return flags;
}

OptionSpec json_option() {
  return {
      .key = "json", .value_name = "FILE", .help = "Also write the result as JSON; - is stdout"};
}

void emit(const Options& options, const std::string& text, const std::string& json) {
  const std::optional<std::string> file = options.text("json");
  const bool json_alone = file && means_stdout(*file);
  print_result(json_alone ? json : text);
  if (!file || json_alone) return;
  create_folders(fs::path(*file).parent_path());
  write_file(*file, json);
}

}  // namespace userbench::cli
