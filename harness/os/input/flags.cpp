#include "os/input/flags.hpp"

#include <CLI/CLI.hpp>
#include <set>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/process/secrets.hpp"

namespace userbench {
namespace {

void declare(CLI::App& app, const OptionSpecs& specs) {
  for (const OptionSpec& spec : specs) {
    const std::string names =
        spec.letter == 0 ? spec.flag() : fmt::format("-{},{}", spec.letter, spec.flag());
    CLI::Option* option =
        spec.kind == kSwitch
            ? app.add_flag(names)
            : app.add_option(names)->type_name(spec.value_name)->allow_extra_args(false);
    option->description(spec.help)->group(spec.help.empty() ? "" : spec.group)->take_all();
  }
}

/// Of flags that begin with one another, such as --output and --output-iter-metrics, a beginning
/// means the shortest.
std::optional<std::string> flag_beginning_with(const OptionSpecs& specs, const std::string& start) {
  std::set<std::string> flags;
  for (const OptionSpec& spec : specs)
    if (spec.can_be_shortened && spec.flag().starts_with(start)) flags.insert(spec.flag());
  if (flags.empty() || !flags.rbegin()->starts_with(*flags.begin())) return std::nullopt;
  return *flags.begin();
}

/// Spells out a flag that has underscores, is shortened, or is "--no-" before a switch.
std::string respelt(const OptionSpecs& specs, const std::string& word) {
  constexpr std::string_view kNegation = "--no-";
  if (!word.starts_with("--") || word.size() == 2) return word;
  std::string flag = word.substr(0, word.find('='));
  const std::string value = word.substr(flag.size());
  std::ranges::replace(flag, '_', '-');
  if (has_item(specs, flag, &OptionSpec::flag)) return flag + value;
  if (flag.starts_with(kNegation) && value.empty()) {
    const OptionSpec* negated =
        find_item(specs, "--" + flag.substr(kNegation.size()), &OptionSpec::flag);
    if (negated != nullptr && negated->kind == kSwitch) return negated->flag() + "=false";
  }
  const std::optional<std::string> whole = flag_beginning_with(specs, flag);
  return whole ? *whole + value : word;
}

/// CLI11 wants the words in reverse, and would take the next word for the value of "--flag=".
std::vector<std::string> prepare(const OptionSpecs& specs, const std::vector<std::string>& words) {
  std::vector<std::string> prepared;
  const auto flags_end = static_cast<std::size_t>(std::ranges::find(words, "--") - words.begin());
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = i < flags_end ? respelt(specs, words[i]) : words[i];
    const auto spec = std::ranges::find(specs, word, &OptionSpec::flag);
    const bool stands_alone =
        i + 1 == words.size() || (words[i + 1].starts_with('-') && words[i + 1] != "-");
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      prepared.insert(prepared.end(), {word.substr(0, word.size() - 1), ""});
    } else if (spec != specs.end() && !spec->bare_value.empty() && stands_alone) {
      prepared.insert(prepared.end(), {word, spec->bare_value});
    } else {
      prepared.push_back(word);
    }
  }
  std::ranges::reverse(prepared);
  return prepared;
}

std::string within(const Value& source, const std::string& detail) {
  return source.origin.empty() ? detail : fmt::format("{}: {}", source.origin, detail);
}

void reject_unknown_flags(const OptionSpecs& specs, const std::vector<std::string>& leftovers,
                          const Value& source) {
  std::vector<std::string> known;
  for (const OptionSpec& spec : specs)
    if (!spec.help.empty()) known.push_back(spec.flag());
  known.emplace_back("--help");
  Problems problems;
  std::vector<std::string> strangers;
  for (const std::string& word : leftovers) {
    if (word == "--") break;
    if (word.size() < 2 || word.front() != '-') continue;
    const std::string flag = word.substr(0, word.find('='));
    if (const std::optional<std::string> meant = nearest(flag, known)) {
      problems.add(
          within(source, fmt::format("unknown flag '{}'; did you mean '{}'?", flag, *meant)));
    } else {
      strangers.push_back(flag);
    }
  }
  if (!strangers.empty()) {
    problems.add(within(
        source, fmt::format("unknown flag '{}'; --help lists the flags", join(strangers, "', '"))));
  }
  problems.throw_if_any();
}

}  // namespace

Flags parse_flags(const OptionSpecs& specs, const std::vector<std::string>& words,
                  const Value& source) {
  const OptionSpec* command = find_item(specs, kCommandKey, &OptionSpec::key);
  if (const auto end = std::ranges::find(words, "--"); command != nullptr && end != words.end()) {
    Flags flags = parse_flags(specs, {words.begin(), end}, source);
    const Value line{shell_line({end + 1, words.end()}), within(source, "--"), source.folder};
    if (line.text.empty()) line.fail("give the command after it, as in -- python train.py");
    flags.options.add(*command, line);
    return flags;
  }
  CLI::App app;
  app.allow_extras();
  declare(app, specs);
  try {
    app.parse(prepare(specs, words));
  } catch (const CLI::CallForHelp&) {
    return {.wants_help = true};
  } catch (const CLI::ParseError& error) {
    throw InputError(within(source, error.what()));
  }

  Flags flags{.operands = app.remaining()};
  reject_unknown_flags(specs, flags.operands, source);
  std::erase(flags.operands, "--");
  for (const OptionSpec& spec : specs) {
    for (const std::string& text : app.get_option(spec.flag())->results()) {
      const Value value{without_tilde(text), within(source, spec.flag()), source.folder};
      if (spec.value_name != "FLAGS" && (text.empty() || text.starts_with("--")))
        value.fail("its {} is missing", spec.value_name);
      flags.options.add(spec, value);
    }
  }
  return flags;
}

Options parse_flag_line(const OptionSpecs& specs, const Value& line) {
  const std::optional<std::vector<std::string>> words = split_words(line.text);
  if (!words) line.fail("a quote is never closed");
  Flags flags = parse_flags(specs, *words, line);
  if (flags.wants_help) line.fail("--help belongs on the command line");
  if (!flags.operands.empty()) line.fail("expected a flag, not '{}'", flags.operands.front());
  return std::move(flags.options);
}

std::vector<std::string> flag_words(const OptionSpecs& specs, const Options& options) {
  std::vector<std::string> words;
  for (const OptionSpec& spec : specs) {
    for (const Value& value : options.all(spec.key))
      words.push_back(spec.flag() + '=' + value.text);
  }
  return words;
}

std::string render_help(const std::string& usage, const std::string& description,
                        const OptionSpecs& specs) {
  CLI::App app(description);
  app.usage("Usage: " + usage);
  app.set_help_flag("-h,--help", "Print this help")->group("Options");
  declare(app, specs);
  app.get_formatter()->column_width(32);
  app.get_formatter()->right_column_width(68);
  return app.help();
}

}  // namespace userbench
