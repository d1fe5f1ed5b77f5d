#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/input/flags.hpp"

// Each command takes the words after its name and returns the exit status.
namespace userbench::cli {

using Words = std::vector<std::string>;

int run_command(const Words& words);
int compare_command(const Words& words);
int ab_command(const Words& words);
int bisect_command(const Words& words);
int race_command(const Words& words);
int tune_command(const Words& words);
int explain_command(const Words& words);
int doctor_command(const Words& words);
int trace_command(const Words& words);
int timeit_command(const Words& words);
int history_command(const Words& words);
int report_command(const Words& words);
int export_command(const Words& words);
int export_model_command(const Words& words);
int merge_command(const Words& words);
int list_command(const Words& words);
int show_command(const Words& words);

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  int (*run)(const Words& words);
};

/// Commands to choose from by the first word.
struct Menu {
  /// What one of them is called, such as "command".
  std::string noun;
  std::span<const CommandEntry> entries;
  /// What --help prints before and after them.
  std::string heading;
  std::string footer;
};

int dispatch(const Menu& menu, const Words& words);

struct Syntax {
  /// What follows "userbench".
  std::string usage;
  std::string description;
  OptionSpecs options;
  std::size_t fewest_operands = 0;
  std::size_t most_operands = 0;
};

/// Empty when the words asked for help, which has then been printed.
std::optional<Flags> parse_command(const Syntax& syntax, const Words& words);

/// The --results of a command that reads, and the tree that it names.
OptionSpec latest_option();
fs::path results_root(const Options& options);

OptionSpec json_option();
OptionSpec markdown_option();
OptionSpec build_option();
OptionSpec in_place_option();

/// Throws an InputError if --json or --markdown names a place that cannot take them.
void check_destinations(const Options& options);

/// Writes --markdown's file, if there is one. Returns what belongs on stdout: `markdown` or `text`.
std::string route_markdown(const Options& options, const std::string& text,
                           const std::string& markdown);

/// Prints `text`, and writes `json` to where --json says. When that is stdout, it goes there alone.
void emit(const Options& options, const std::string& text, const std::string& json);

/// Given in place of a command's arguments, this flag asks the command for its part of the page.
inline constexpr const char* kManFlag = "--man";

std::string man_page_head();
std::string man_page_part(const Syntax& syntax);
std::string man_page_tail();

}  // namespace userbench::cli
