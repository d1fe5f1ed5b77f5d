// `history` and `report`, which read a tree in the same way.

#include <algorithm>

#include "analysis/compare/limits.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/process/presence.hpp"
#include "os/process/secrets.hpp"
#include "present/dashboard/site.hpp"
#include "present/history/document.hpp"
#include "present/history/text.hpp"
#include "run/trust.hpp"
#include "studies/confirm/confirm.hpp"
#include "studies/policy/acknowledge.hpp"
#include "studies/policy/policy_file.hpp"

namespace userbench::cli {
namespace {

OptionSpecs tree_options() {
  OptionSpecs specs{
      {"metric", 0, kRepeated, kCommandLine, "GLOB",
       "Include only the metrics whose key or case id matches this pattern", "Filters"},
      {"machine", 0, kRepeated, kCommandLine, "GLOB",
       "Include only the results from machines whose name matches this pattern", "Filters"},
      {"branch", 0, kRepeated, kCommandLine, "GLOB",
       "Include only the results from branches whose name matches this pattern", "Filters"},
      {"tool", 0, kList, kCommandLine, "LIST",
       "Include only the results written by these tools: userbench, torchbench, google-benchmark, "
       "pytest-benchmark or hyperfine",
       "Filters"},
      {"setting", 0, kRepeated, kCommandLine, "K=V",
       "Include only the cases that have this setting, as in test=eval", "Filters"},
      {"tag", 0, kRepeated, kCommandLine, "K=V",
       "Include only the runs that were saved with this tag", "Filters"},
      {"max_age", 0, kSingle, kCommandLine, "TIME",
       "Report each machine whose latest run is older than this, as in 36h or 2d", "Verdicts"},
  };
  for (OptionSpec spec : policy_options()) {
    if (spec.key == "policy") spec.help += " (default: DIR/policy.yaml)";
    if (spec.kind != kSwitch) specs.push_back(std::move(spec));
  }
  return specs;
}

Selection read_selection(const Options& options) {
  Selection selection;
  for (auto [key, globs] : {std::pair{"metric", &selection.metrics},
                            {"machine", &selection.machines},
                            {"branch", &selection.branches}}) {
    for (const Value& glob : options.all(key)) globs->push_back(glob.text);
  }
  for (auto [key, pairs] : {std::pair{"setting", &selection.settings}, {"tag", &selection.tags}})
    for (const Value& pair : options.all(key)) pairs->push_back(pair.as_assignment());
  for (const Value& tool : options.all("tool"))
    selection.tools.push_back(tool.as_choice(
        "tool", {"userbench", "torchbench", "google-benchmark", "pytest-benchmark", "hyperfine"}));
  return selection;
}

std::optional<double> read_max_age(const Options& options) {
  const Value* value = options.find("max_age");
  if (value == nullptr) return std::nullopt;
  const std::string text = lowercase(trim(value->text));
  for (const auto& [unit, seconds] :
       {std::pair{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 7 * 86400}}) {
    if (!text.ends_with(unit)) continue;
    const double count = parse_number(trim(text.substr(0, text.size() - 1))).value_or(0);
    if (count > 0) return count * seconds;
  }
  value->fail("expected a time with its unit, such as 90m, 36h or 2d, not '{}'", value->text);
}

/// The policy file is the one in the results tree, unless --policy names another.
fs::path policy_file(const Flags& flags) {
  const fs::path tree = flags.operands.front();
  return flags.options.text("policy").value_or(
      (fs::is_directory(tree) ? tree : tree.parent_path()) / "policy.yaml");
}

/// A file that --policy names must exist, unless --ack or --confirm is about to make it.
Policy read_tree_policy(const Flags& flags) {
  const fs::path file = policy_file(flags);
  const bool is_required = flags.options.find("policy") != nullptr &&
                           flags.options.find("ack") == nullptr && !flags.options.is_on("confirm");
  Options options;
  if (is_required || fs::exists(file)) options.add({.key = "policy"}, {file});
  if (const Value* threshold = flags.options.find("threshold"))
    options.add({.key = "threshold"}, *threshold);
  return read_policy(options);
}

std::string policy_flags(const Flags& flags) {
  const fs::path file = policy_file(flags);
  const std::optional<std::string> threshold = flags.options.text("threshold");
  return (fs::exists(file) ? " --policy " + shell_quote(file.string()) : "") +
         (threshold ? " --threshold " + shell_quote(*threshold) : "");
}

std::vector<const Change*> changes_named(const History& history, const std::vector<Value>& ids) {
  std::vector<std::string> alerts;
  for (const Change& change : history.changes)
    if (change.is_alert()) alerts.push_back(change.id);
  std::vector<const Change*> named;
  for (const Value& id : ids) {
    const auto found = std::ranges::find(history.changes, id.text, &Change::id);
    if (found == history.changes.end())
      id.fail("no change has the id '{}'; {}", id.text, suggest(id.text, alerts));
    named.push_back(&*found);
  }
  return named;
}

/// A filter may leave out a limit's metric as well as its case, so this takes the whole tree.
void check_limits(const SavedTree& tree, const Policy& policy) {
  if (policy.limits.empty() || tree.runs.empty()) return;
  Coverage coverage;
  for (const SavedRun& run : tree.runs) coverage.add(run.result);
  require_limits_apply(policy, coverage);
}

OptionSpecs confirm_options() {
  OptionSpecs specs{{"confirm", 0, kSwitch, kCommandLine, "",
                     "Measure the commits before and after each new alert against each other, and "
                     "dismiss the alert if they are equally fast"},
                    {"budget", 0, kSingle, kCommandLine, "SECONDS",
                     "Let --confirm spend up to this many seconds on each alert (default: 60)"},
                    {"timeout", 0, kSingle, kCommandLine, "SECONDS",
                     "Give up a build or a measurement that takes longer than this many seconds "
                     "(default: only a measurement, after 10 minutes without progress)"},
                    build_option(),
                    in_place_option()};
  specs += program_options();
  for (OptionSpec& spec : specs) spec.group = "Confirming";
  return specs;
}

/// Each outcome is saved at once, so that an interruption loses nothing. An alert that could not be
/// measured is not saved, so that the next call tries it again.
void confirm_alerts(History& history, const Flags& flags, const Policy& policy) {
  Options options = flags.options.only(confirm_options());
  for (const char* key : {"budget", "timeout"})
    if (const Value* seconds = options.find(key)) std::ignore = seconds->as_seconds();
  const fs::path tree = flags.operands.front();
  options.add({.key = "results"},
              {fs::is_directory(tree) ? tree : fs::absolute(tree).parent_path()});
  catch_stop_signals();
  announce_measuring();
  for (Change& change : history.changes) {
    if (!change.is_alert() || change.confirmation || stop_signal()) continue;
    Confirmation found = confirm_alert(change, options, threshold_of(*change.series, policy));
    found.reason = with_tilde(found.reason);
    change.confirmation = found;
    if (found.outcome != Confirmation::Outcome::kUnmeasured)
      record_confirmation(policy_file(flags), change, found);
  }
}

}  // namespace

int history_command(const Words& words) {
  OptionSpecs specs = tree_options();
  specs += confirm_options();
  specs +=
      {{"ack", 0, kList, kCommandLine, "ID",
        "Accept the changes that have these ids, and record that in the policy file; this needs "
        "--reason",
        "Verdicts"},
       {"reason", 0, kSingle, kCommandLine, "TEXT",
        "Record this text as the reason for accepting the changes that --ack names", "Verdicts"},
       json_option(),
       markdown_option()};
  specs.back().help =
      "Write the text of an alert as Markdown to FILE, or to stdout if no file is given";
  const std::optional<Flags> flags = parse_command(
      {"history DIR [flags]",
       "Find lasting changes in performance in the results below a folder. The exit status is 1 "
       "while a regression remains or a limit is passed, and 3 if a machine's latest run is "
       "incomplete or too old.",
       specs, 1, 1},
      words);
  if (!flags) return kExitOk;

  const Options& options = flags->options;
  const std::vector<Value> ids = options.all("ack");
  const std::string reason(trim(options.text("reason").value_or("")));
  if (ids.empty() != reason.empty()) throw InputError("give --ack ID and --reason TEXT together");
  for (const OptionSpec& spec : confirm_options()) {
    if (const Value* stray = options.find(spec.key); stray != nullptr && !options.is_on("confirm"))
      stray->fail("is for --confirm; add that, or leave this out");
  }
  check_destinations(options);
  const std::optional<double> max_age_s = read_max_age(options);
  const Policy policy = read_tree_policy(*flags);
  const Selection selection = read_selection(options);
  SavedTree tree = read_run_outlines(flags->operands.front());
  check_limits(tree, policy);
  History history(std::move(tree), selection);
  history.judge(policy, max_age_s);
  if (!ids.empty()) {
    acknowledge(policy_file(*flags), changes_named(history, ids), reason);
    print_note("Acknowledged in {}", policy_file(*flags).string());
    history.judge(read_tree_policy(*flags), max_age_s);
  }
  if (options.is_on("confirm")) confirm_alerts(history, *flags, policy);
  emit(options, route_markdown(options, render_history(history), render_history_markdown(history)),
       history_document(history));
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  return history.exit_status();
}

int report_command(const Words& words) {
  OptionSpecs specs = tree_options();
  specs.push_back({.key = "output",
                   .letter = 'o',
                   .value_name = "DIR",
                   .help = "Write the dashboard to this folder (default: report)"});
  specs.push_back({.key = "logs",
                   .kind = kSwitch,
                   .help =
                       "Include the end of each failed case's log, which may hold anything that "
                       "its model printed"});
  specs.push_back(json_option());
  specs.back().help = "Also write the JSON of 'history --json' to this file, or to stdout for -";
  const std::optional<Flags> flags =
      parse_command({"report DIR [-o OUT] [flags]",
                     "Write an HTML dashboard of one result file, or of all the results below a "
                     "folder. It opens without a server.",
                     specs, 1, 1},
                    words);
  if (!flags) return kExitOk;

  const Options& options = flags->options;
  check_destinations(options);
  const std::optional<double> max_age_s = read_max_age(options);
  const Policy policy = read_tree_policy(*flags);
  History history(read_run_outlines(flags->operands.front()), read_selection(options));
  history.judge(policy, max_age_s);
  const fs::path page =
      write_site(history, policy, policy_flags(*flags), options.text("output").value_or("report"),
                 options.is_on("logs"));
  emit(options,
       printable(fmt::format("{} in {}: {}", format_count(history.series.size(), "metric"),
                             format_count(history.runs.size(), "run"), page.string())) +
           '\n',
       history_document(history));
  return kExitOk;
}

}  // namespace userbench::cli
