#include "cli/commands.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/short_help.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "os/process/secrets.hpp"
#include "results/tree/run_store.hpp"

namespace userbench::cli {

int dispatch(const Menu& menu, const Words& words) {
  const std::string name = words.empty() ? "" : words.front();
  std::vector<std::string> names;
  std::string help = menu.heading;
  for (const CommandEntry& entry : menu.entries) {
    if (name == entry.name) return entry.run({words.begin() + 1, words.end()});
    if (name == kManFlag) entry.run({kManFlag});
    names.emplace_back(entry.name);
    help += fmt::format("  {:<14}{}\n", entry.name, entry.summary);
  }
  if (words.empty()) throw InputError("name a {}, of {}", menu.noun, join(names, ", "));
  if (name == "--help" || name == "-h" || name == "help") {
    print_result(help + menu.footer);
  } else if (name != kManFlag) {
    if (name.starts_with('-')) names = {"--help", "--version"};
    throw InputError("unknown {} '{}'; {}", menu.noun, name, suggest(name, names));
  }
  return kExitOk;
}

std::optional<Flags> parse_command(const Syntax& syntax, const Words& words) {
  if (words == Words{kManFlag}) {
    print_result(man_page_part(syntax));
    return std::nullopt;
  }
  const std::string usage = "userbench " + syntax.usage;
  Flags flags = parse_flags(syntax.options, words);
  if (flags.wants_help) {
    print_result(has_item(words, "--help") ? render_help(usage, syntax.description, syntax.options)
                                           : short_help(syntax));
    return std::nullopt;
  }
  if (flags.operands.size() < syntax.fewest_operands)
    throw InputError("too few arguments; usage: " + usage);
  if (flags.operands.size() > syntax.most_operands) {
    throw InputError("unexpected argument '{}' (lists take commas, not spaces); usage: {}",
                     flags.operands[syntax.most_operands], usage);
  }
  for (const std::string& operand : flags.operands) note_input(operand);
  return flags;
}

OptionSpec latest_option() {
  return {.key = "results",
          .value_name = "DIR",
          .help = "Look for 'latest' in this results folder (default: results)"};
}

fs::path results_root(const Options& options) {
  return options.text("results").value_or(kDefaultResultsRoot);
}

OptionSpec json_option() {
  return {.key = "json",
          .value_name = "FILE",
          .help = "Also write the result as JSON to FILE, or to stdout if FILE is -"};
}

OptionSpec markdown_option() {
  return {.key = "markdown",
          .value_name = "[FILE]",
          .help = "Write Markdown for a pull request to FILE, or to stdout if no file is given",
          .bare_value = "-"};
}

OptionSpec build_option() {
  return {.key = "build",
          .value_name = "CMD",
          .help = "Run this shell command in the copy of each revision before measuring it",
          .group = "Sides"};
}

OptionSpec in_place_option() {
  return {.key = "in_place",
          .kind = kSwitch,
          .help = "Let each revision use your own untracked files, and keep what it writes to them",
          .group = "Sides"};
}

void check_destinations(const Options& options) {
  const std::string json = options.text("json").value_or("");
  const std::string markdown = options.text("markdown").value_or("");
  if (means_stdout(json) && means_stdout(markdown))
    throw InputError("--json and --markdown cannot share stdout; give one of them a file");
  if (!json.empty() && !means_stdout(json)) check_json_destination(json);
  if (markdown.empty() || means_stdout(markdown)) return;
  const fs::path extension = fs::path(markdown).extension();
  if (extension == ".json" || extension == ".yaml")
    throw InputError("--markdown: {} does not look like a Markdown file's name; end it in .md",
                     markdown);
  require_report_destination(markdown, "--markdown");
}

std::string route_markdown(const Options& options, const std::string& text,
                           const std::string& markdown) {
  const std::optional<std::string> file = options.text("markdown");
  if (file && means_stdout(*file)) return with_tilde(markdown);
  if (file) write_report(*file, "--markdown", with_tilde(markdown));
  return text;
}

void emit(const Options& options, const std::string& text, const std::string& json) {
  check_destinations(options);
  const std::optional<std::string> file = options.text("json");
  const bool json_alone = file && means_stdout(*file);
  print_result(json_alone ? with_tilde(json) : text);
  if (file && !json_alone) write_file(*file, with_tilde(json));
}

}  // namespace userbench::cli
