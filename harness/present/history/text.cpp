#include "present/history/text.hpp"

#include "analysis/history/suspects.hpp"
#include "base/escaping.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "present/comparison/text.hpp"
#include "present/comparison/wording.hpp"

namespace userbench {
namespace {

std::string describe_run(const SavedRun& run) {
  const std::optional<std::string> time = time_of(run);
  const std::string file = run.file.filename();
  return time ? fmt::format("{} ({})", time->substr(0, time->find('T')), file) : file;
}

std::string describe_tree(const History& history) {
  std::string text =
      fmt::format("{} in {}; the latest is {}", format_count(history.series.size(), "metric"),
                  format_count(history.runs.size(), "run"), describe_run(history.runs.back()));
  const bool has_one_track = std::ranges::all_of(history.series, [&](const MetricHistory& each) {
    return each.track == history.series.front().track;
  });
  if (!has_one_track) text += "; each machine, branch and suite is judged apart";
  if (history.comparisons > 0)
    text += fmt::format("; left out {} of 'ab'", format_count(history.comparisons, "result"));
  if (!history.skipped.empty()) {
    text +=
        fmt::format("; skipped {}, the last by name being {}",
                    format_count(history.skipped.size(), "damaged file"),
                    std::ranges::max(history.skipped, {}, &fs::path::filename).filename().string());
  }
  return text;
}

std::string describe_state(const Change& change) {
  std::string state(to_string(change.kind));
  if (change.recovered) return state + ", since recovered";
  if (change.reason) return state + ", acknowledged";
  if (change.is_dismissed()) return state + ", dismissed";
  return change.report_only ? state + ", not counted" : state;
}

std::string describe_size(const Change& change) {
  const std::string& unit = change.series->info().unit;
  return fmt::format("{} -> {}", format_quantity(change.before, unit),
                     format_quantity(change.after, unit));
}

std::string describe_commits(const Change& change) {
  constexpr std::size_t kShortCommit = 12;
  const auto commit = [](const Reading& reading) {
    const std::string text = commit_in(environment_of(reading)).value_or("unknown");
    const bool is_hash = text.find_first_not_of("0123456789abcdef") == std::string::npos;
    return is_hash ? text.substr(0, kShortCommit) : text;
  };
  const std::string before = commit(change.last_before());
  const std::string after = commit(change.first_settled());
  if (before != after) return before + ".." + after;
  return before == "unknown" ? before : before + " on both sides";
}

/// Returns each fact about a change, with its label.
std::vector<std::pair<std::string_view, std::string>> facts_of(const Change& change) {
  const std::string first = describe_run(*change.first_after().run);
  std::vector<std::pair<std::string_view, std::string>> facts{
      {"When", change.is_drift() ? fmt::format("a drift from {} to {}", first,
                                               describe_run(*change.first_settled().run))
                                 : "a step at " + first},
      {"Where", change.series->track.describe()},
      {"Commits", describe_commits(change)}};
  for (const Difference& difference : change.differences)
    facts.emplace_back("Changed", describe_difference(difference));
  if (const std::optional<Confirmation>& found = change.confirmation)
    facts.emplace_back("Checked", fmt::format("{}: {}", to_string(found->outcome), found->reason));
  facts.emplace_back("Reproduce", change.command());
  if (change.reason) facts.emplace_back("Reason", *change.reason);
  if (change.is_alert())
    facts.emplace_back("Accept", fmt::format("--ack {} --reason TEXT", change.id));
  return facts;
}

std::string describe_gap(const Gap& gap) {
  return gap.case_id.empty()
             ? fmt::format("{}: {}: {}", gap.run->file.filename().string(), gap.kind, gap.detail)
             : fmt::format("{}: {}: {}", gap.case_id, gap.kind, gap.detail);
}

/// Returns a paragraph on the series that seem to have jumped, with their names in `quote`.
std::string describe_suspects(const History& history, std::string (*quote)(std::string_view)) {
  std::vector<std::string> suspects;
  for (const MetricHistory& series : history.series) {
    if (const std::optional<double> ratio = suspected_ratio(series))
      suspects.push_back(fmt::format("{} ({})", quote(series.key()), format_change(*ratio)));
  }
  if (suspects.empty()) return "";
  return fmt::format(
      "\nThere are too few runs for an alert, but the latest look much worse than the first: {}. "
      "'userbench ab --base COMMIT' can tell at once whether the code is the cause.\n",
      list_briefly(suspects));
}

std::string describe_verdict(const History& history) {
  const auto alerts =
      static_cast<std::size_t>(std::ranges::count_if(history.changes, &Change::is_alert));
  std::string text = alerts == 0 ? "no regression stands"
                                 : fmt::format("{} stand{}", format_count(alerts, "regression"),
                                               alerts == 1 ? "s" : "");
  if (!history.gaps.empty())
    text = fmt::format("the latest run has {}; {}", format_count(history.gaps.size(), "problem"),
                       text);
  return text + describe_doubt(history);
}

std::string render_change(const Change& change) {
  std::string text = fmt::format("\n{}  {} {}: {} ({})\n", printable(change.id),
                                 printable(change.series->key()), describe_state(change),
                                 format_change(change.ratio()), printable(describe_size(change)));
  for (const auto& [label, fact] : facts_of(change))
    text += fmt::format("  {:<11}{}\n", label, printable(fact));
  if (change.causes.empty()) return text;
  text += '\n';
  const std::string table = render_causes(change.causes, 2);
  for (const auto line : std::views::split(table, '\n'))
    if (!line.empty()) text += fmt::format("  {}\n", std::string_view(line.begin(), line.end()));
  return text;
}

std::string markdown_change(const Change& change) {
  std::string text =
      fmt::format("\n#### {} regressed: {}\n\n- Size: {}\n", markdown_code(change.series->key()),
                  format_change(change.ratio()), markdown_code(describe_size(change)));
  for (const auto& [label, fact] : facts_of(change))
    text += fmt::format("- {}: {}\n", label, markdown_code(fact));
  return change.causes.empty() ? text : text + '\n' + render_causes_markdown(change.causes);
}

std::string markdown_table(const std::string& title, const std::vector<const Change*>& changes) {
  constexpr std::size_t kMostRows = 60;
  if (changes.empty()) return "";
  std::string text =
      fmt::format("\n<details><summary>{} ({})</summary>\n\n{}", title, changes.size(),
                  markdown_heading({"Id", "Metric", "Change", "State", "First run", "Commits"}));
  for (const Change* change : changes | std::views::take(kMostRows)) {
    text += markdown_row({markdown_code(change->id), markdown_code(change->series->key()),
                          format_change(change->ratio()), describe_state(*change),
                          markdown_code(describe_run(*change->first_after().run)),
                          markdown_code(describe_commits(*change))});
  }
  if (changes.size() > kMostRows)
    text += fmt::format("\nAnd {} more.\n", changes.size() - kMostRows);
  return text + "\n</details>\n";
}

}  // namespace

std::string describe_doubt(const History& history) {
  std::size_t runs = 0;
  for (const MetricHistory& series : history.series) runs = std::max(runs, series.readings.size());
  if (runs < 2 * kShortestPlateau)
    return fmt::format(" (finding one takes {} runs; 'userbench compare' judges two)",
                       2 * kShortestPlateau);
  if (runs >= kRunsToKnowNoise || std::ranges::any_of(history.changes, &Change::is_alert))
    return "";
  return fmt::format(" (no series has {} runs yet, so noise can hide even a large change)",
                     kRunsToKnowNoise);
}

std::string render_history(const History& history) {
  std::string text = printable(describe_tree(history)) + '\n';
  for (const bool alerts : {false, true}) {
    for (const Change& change : history.changes)
      if (change.is_alert() == alerts) text += render_change(change);
  }
  if (!history.gaps.empty()) text += "\nIn the latest run:\n";
  for (const Gap& gap : history.gaps) text += "  " + printable(describe_gap(gap)) + '\n';
  if (!history.uncounted_gaps.empty()) text += "\nNot counted:\n";
  for (const Gap& gap : history.uncounted_gaps) text += "  " + printable(describe_gap(gap)) + '\n';
  text += describe_suspects(history, printable);
  return text + fmt::format("\nVerdict: {}\n", describe_verdict(history));
}

std::string render_history_markdown(const History& history) {
  // A GitHub issue holds 65,536 characters.
  constexpr std::size_t kMostInFull = 10;
  constexpr std::size_t kMostGaps = 30;
  constexpr std::size_t kLongestGap = 300;
  std::string text = fmt::format("### userbench: {}\n\n{}\n", describe_verdict(history),
                                 markdown_code(describe_tree(history)));
  text += describe_suspects(history, markdown_code);
  if (!history.gaps.empty()) text += "\n#### In the latest run\n\n";
  for (const Gap& gap : history.gaps | std::views::take(kMostGaps))
    text += fmt::format("- {}\n", markdown_code(truncate_to_width(describe_gap(gap), kLongestGap)));
  if (history.gaps.size() > kMostGaps)
    text += fmt::format("- and {} more\n", history.gaps.size() - kMostGaps);

  std::size_t in_full = 0;
  std::vector<const Change*> more_alerts;
  std::vector<const Change*> others;
  for (const Change& change : history.changes | std::views::reverse) {
    if (change.is_alert() && in_full++ < kMostInFull) {
      text += markdown_change(change);
    } else {
      (change.is_alert() ? more_alerts : others).push_back(&change);
    }
  }
  return text + markdown_table("More regressions", more_alerts) +
         markdown_table("Other changes", others);
}

}  // namespace userbench
