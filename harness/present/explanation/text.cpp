#include "present/explanation/text.hpp"

#include <boost/algorithm/string.hpp>
#include <span>

#include "analysis/findings/breakdown.hpp"
#include "analysis/findings/findings.hpp"
#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "os/console.hpp"

namespace userbench {
namespace {

std::size_t screen_width() {
  constexpr std::size_t kWidestText = 100;
  const char* columns = std::getenv("COLUMNS");
  const std::int64_t given = parse_integer(columns == nullptr ? "" : columns).value_or(0);
  return std::min(kWidestText, terminal_width().value_or(given > 0 ? static_cast<std::size_t>(given)
                                                                   : kWidestText));
}

/// Breaks text into lines. The first starts with `lead`, and the others are indented as far.
std::string paragraph(const std::string& lead, const std::string& text) {
  const std::size_t width = screen_width();
  std::string lines;
  std::string line = lead;
  for (const std::string& word : split(printable(text), ' ')) {
    if (line.size() > lead.size() && display_width(line) + 1 + display_width(word) > width)
      lines += std::exchange(line, std::string(lead.size(), ' ')) + '\n';
    line += (line.size() > lead.size() ? " " : "") + word;
  }
  return lines + line + '\n';
}

std::string render_parts(const char* heading, const std::vector<StepPart>& parts) {
  if (parts.empty()) return "";
  TextTable table({{heading, TextTable::Align::kLeft},
                   {"Share"},
                   {"GFLOP/s"},
                   {"Of the limit", TextTable::Align::kLeft}});
  for (const StepPart& part : parts) {
    table.add_row(
        {part.name, format_percent(part.share),
         part.gflops_per_s ? format_significant(*part.gflops_per_s) : "",
         part.share_of_limit
             ? fmt::format("{} of {}", format_percent(*part.share_of_limit), part.limited_by)
             : ""});
  }
  return '\n' + table.fitted(screen_width()).render();
}

std::string render_breakdown(const Breakdown& steps) {
  std::string heading = steps.id;
  if (steps.step_ms) heading += fmt::format(": {} a step", format_duration(*steps.step_ms));
  const std::vector<std::string> phases = mapped(steps.phases, [](const StepPart& phase) {
    return fmt::format("{} {}", phase.name, format_percent(phase.share));
  });
  if (!phases.empty()) heading += fmt::format(" ({})", join(phases, ", "));
  const std::string limit =
      steps.device_busy
          ? paragraph("", fmt::format("{} The shares below are of the {}'s time.",
                                      describe_limit(steps), steps.limit == "gpu" ? "GPU" : "host"))
          : "";
  return limit + paragraph("", heading) + render_parts("Layer", steps.layers) +
         render_parts("Operator", steps.operators);
}

/// Code stays on its own lines, so that it can be copied.
std::string render_code(const std::string& lead, std::string code) {
  boost::erase_all(code, "\r");
  boost::replace_all(code, "\t", "    ");
  std::string text;
  for (const auto line : std::views::split(code, '\n'))
    if (!line.empty()) text += lead + printable(std::string_view(line.begin(), line.end())) + '\n';
  return text;
}

/// Says how a fix that helped was checked, and what it changes beside the speed.
std::string describe_proof(const Trial& trial) {
  std::vector<std::string> changes;
  if (trial.changes_arithmetic) changes.emplace_back("the arithmetic");
  if (trial.changes_random_numbers) changes.emplace_back("the order of random numbers");
  std::string text = changes.empty() ? "" : fmt::format(" It changes {}.", join(changes, " and "));
  if (trial.loss_gap == 0) return text + " The first losses are the same.";
  if (!trial.loss_gap || !trial.allowed_loss_gap) return text;
  return text + fmt::format(" The first losses differ by {:.2g}%, where {:.2g}% is allowed.",
                            100 * *trial.loss_gap, 100 * *trial.allowed_loss_gap);
}

/// The best trial has its lines at the end of the whole text.
std::string render_trial(const std::string& lead, const Trial& trial,
                         const std::optional<Trial>& best) {
  const std::string result = fmt::format("Tried {}: {}.", trial.flags, describe_trial(trial));
  if (!trial.has_helped() || (best && best->fix == trial.fix)) return paragraph(lead, result);
  return paragraph(lead, result + describe_proof(trial)) +
         render_code(lead + "  ", trial.edit.empty() ? trial.command : trial.edit);
}

std::string render_best(const Trial& best) {
  std::string text = paragraph("", fmt::format("The best is {}: {}.{}", best.flags,
                                               describe_trial(best), describe_proof(best)));
  text += "To measure it again:\n" + render_code("  ", best.command);
  text += "To have it in your own program:\n" + render_code("  ", best.edit);
  if (!best.patch.empty())
    text += "To apply that diff:\n" + render_code("  ", "patch -p0 < " + shell_quote(best.patch));
  return text;
}

std::string render_other_trials(const Breakdown& steps, std::span<const Finding> findings) {
  std::string text;
  for (const Trial& trial : steps.also_tried) text += render_trial("", trial, steps.best);
  if (steps.together) text += render_trial("", *steps.together, steps.best);
  if (!text.empty()) text.insert(0, "\n");
  if (steps.best) return text + '\n' + render_best(*steps.best);
  std::vector<Trial> trials = steps.also_tried;
  for (const Finding& finding : findings)
    if (finding.tried) trials.push_back(*finding.tried);
  const bool is_in_vain = !trials.empty() && std::ranges::none_of(trials, &Trial::has_helped);
  return is_in_vain ? text + "\nNo fix proved to be faster.\n" : text;
}

std::string render_findings(std::span<const Finding> findings,
                            const std::optional<Trial>& best = std::nullopt) {
  std::string text;
  for (std::size_t rank = 1; const Finding& finding : findings) {
    const std::string lead = fmt::format("{}. ", rank++);
    const std::string indent(lead.size(), ' ');
    const std::string place = describe_place(finding);
    text += paragraph(lead, finding.share < kSmallestFindingShare
                                ? finding.title
                                : fmt::format("{} (about {} of the step)", finding.title,
                                              format_percent(finding.share)));
    if (!place.empty()) text += paragraph(indent, fmt::format("Its largest part is in {}.", place));
    text += paragraph(indent, describe_evidence(finding)) + paragraph(indent, finding.advice);
    if (finding.tried) text += render_trial(indent, *finding.tried, best);
  }
  return text;
}

}  // namespace

std::string describe_limit(const Breakdown& steps) {
  if (!steps.device_busy) return "";
  return fmt::format(
      "{} works for {}{} of a step.",
      steps.limit == "gpu" ? "The GPU is the limit: it" : "The host is the limit: the GPU",
      steps.is_busy_at_least ? "at least " : "", format_percent(*steps.device_busy));
}

std::string describe_place(const Finding& finding) {
  std::vector<std::string> parts;
  if (finding.module)
    parts.push_back(finding.module->empty() ? "the model itself" : "the module " + *finding.module);
  if (finding.source) parts.push_back(*finding.source);
  return join(parts, ", at ");
}

std::string describe_evidence(const Finding& finding) {
  std::string sentence = finding.evidence + '.';
  // A name in code, such as torch.compile, keeps its case.
  if (sentence.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == sentence.find(' '))
    sentence.front() = static_cast<char>(std::toupper(sentence.front()));
  return sentence;
}

std::string describe_trial(const Trial& trial) {
  if (trial.outcome == TrialOutcome::kOutputDiffers)
    return "it changes the outputs, so it is not offered: " + trial.note;
  if (!trial.ratio || !trial.interval) return "it could not be measured: " + trial.note;
  const std::string note = trial.note.empty() ? "" : "; " + trial.note;
  const std::string range =
      fmt::format("{:.2f}x to {:.2f}x", 1 / trial.interval->high, 1 / trial.interval->low);
  return trial.outcome == TrialOutcome::kFaster
             ? fmt::format("{:.2f}x faster ({}){}", 1 / *trial.ratio, range, note)
             : fmt::format(
                   "{}, at {:.2f}x the speed ({}){}",
                   trial.note.empty() || *trial.ratio >= 1 ? "it did not help" : "it is undecided",
                   1 / *trial.ratio, range, note);
}

std::string render_explanation(const Explanation& explanation) {
  std::vector<std::string> screens;
  const auto findings = findings_by_case(explanation);
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const Breakdown& steps = explanation.cases[index];
    std::string& text = screens.emplace_back(render_breakdown(steps) + '\n');
    text += findings[index].empty() ? "Findings: nothing stands out.\n"
                                    : render_findings(findings[index], steps.best);
    if (!steps.missing.empty()) text += '\n' + paragraph("", join(steps.missing, " "));
    text += render_other_trials(steps, findings[index]);
  }
  return join(screens, "\n");
}

std::string render_top_findings(const Observation& seen) {
  constexpr std::size_t kShown = 3;
  const std::vector<Finding> findings = find_faults(seen);
  const std::optional<std::string> stall = describe_stall(seen);
  std::string doubt = stall ? paragraph("", *stall) : "";
  if (seen.profile.has_device()) doubt += paragraph("", describe_limit(break_down(seen)));
  if (findings.empty())
    return '\n' + printable(fmt::format("In {}, nothing stands out.", seen.id)) + '\n' + doubt;
  const bool has_flag = std::ranges::any_of(findings, [](auto& each) { return !each.fix.empty(); });
  return '\n' + paragraph("", fmt::format("What to fix in {}:", seen.id)) +
         render_findings(std::span(findings).first(std::min(kShown, findings.size()))) + doubt +
         (has_flag
              ? paragraph(
                    "",
                    "'userbench explain latest --try' measures the fixes, and prints their lines.")
              : "");
}

}  // namespace userbench
