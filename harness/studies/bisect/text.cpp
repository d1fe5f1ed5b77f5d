#include "base/text.hpp"

#include <cmath>

#include "base/units.hpp"
#include "present/comparison/text.hpp"
#include "studies/bisect/bisection.hpp"
#include "studies/bisect/search.hpp"
#include "studies/revisions/repository.hpp"

namespace userbench {
namespace {

std::string describe_change(double ratio, const Interval& interval) {
  return fmt::format("{} ({} to {})", format_change(ratio), format_change(interval.low),
                     format_change(interval.high));
}

std::string render_culprit(const Culprit& culprit) {
  std::string text = fmt::format(
      "\nCommit {}: {}\n  {} against {}", short_hash(culprit.commit), printable(culprit.subject),
      culprit.times_out ? "It runs out of time" : describe_change(culprit.ratio, culprit.interval),
      culprit.suspects.empty() ? "its parent" : short_hash(culprit.parent));
  if (!culprit.causes.empty() && !culprit.causes.front().module.value_or("").empty())
    text += ", with the largest part in " + printable(culprit.causes.front().module.value_or(""));
  text += ".\n";
  if (!culprit.suspects.empty()) {
    text += fmt::format("  The cause may as well be a skipped commit before it: {}.\n",
                        join(mapped(culprit.suspects, short_hash), ", "));
  }
  return culprit.causes.empty() ? text : text + '\n' + render_causes(culprit.causes);
}

/// Returns the comparisons that point to a commit, but ran out of time before they were sure.
std::vector<Probe> unconfirmed(const Bisection& bisection) {
  std::vector<Probe> probes = bisection.probes;
  std::erase_if(probes, [](const Probe& probe) {
    return !probe.confirms || probe.row.verdict != Verdict::kInconclusive ||
           worsening(probe.row) <= std::log1p(probe.row.threshold.value_or(0));
  });
  return probes;
}

std::string describe_verdict(const Bisection& bisection) {
  if (!bisection.finished) return "unfinished; run the same command again to go on";
  if (!bisection.overall) return "nothing was measured";
  const ComparisonRow& overall = *bisection.overall;
  if (head_timed_out(overall) && !bisection.culprits.empty())
    return "regressed, past the timeout; a larger --timeout sizes the change";
  if (overall.verdict >= Verdict::kMissing)
    return "GOOD, the control, and BAD, the treatment, must both run; " + overall.note;
  if (overall.verdict == Verdict::kInconclusive)
    return "inconclusive, so there is nothing to bisect yet; it " + overall.note;
  if (overall.verdict != Verdict::kRegressed) {
    return fmt::format(
        "{}, so there is nothing to bisect; a smaller --threshold finds a smaller change",
        to_string(overall.verdict));
  }
  if (bisection.culprits.empty() && !unconfirmed(bisection).empty())
    return "regressed, but no commit could be confirmed in the time; raise --budget";
  if (bisection.culprits.empty())
    return "regressed, but no one commit is to blame; a smaller --threshold finds smaller steps";
  double explained = 1;
  for (const Culprit& culprit : bisection.culprits) explained *= culprit.ratio;
  return fmt::format("regressed; {} {} {}, and the whole change is {}",
                     format_count(bisection.culprits.size(), "commit"),
                     bisection.culprits.size() == 1 ? "explains" : "explain",
                     format_change(explained), format_change(overall.ratio.value_or(1)));
}

}  // namespace

std::string render_bisection(const Bisection& bisection) {
  std::string text;
  if (const std::optional<ComparisonRow>& row = bisection.overall; row && row->interval) {
    text = printable(fmt::format("From {} to {}, {} went from {} to {}: {}.",
                                 short_hash(bisection.good), short_hash(bisection.bad), row->metric,
                                 format_quantity(row->control.value_or(NAN), row->info.unit),
                                 format_quantity(row->treatment.value_or(NAN), row->info.unit),
                                 describe_change(row->ratio.value_or(1), *row->interval))) +
           '\n';
  }
  for (const Culprit& culprit : bisection.culprits) text += render_culprit(culprit);
  for (const Probe& probe : unconfirmed(bisection)) {
    text += fmt::format(
        "\nCommit {} is a likely cause, at {}, but that is not confirmed.\n",
        short_hash(probe.head),
        describe_change(probe.row.ratio.value_or(1), probe.row.interval.value_or(Interval{})));
  }
  if (!bisection.skip_reasons.empty() || !bisection.notes.empty()) text += '\n';
  for (const auto& [commit, reason] : bisection.skip_reasons)
    text += printable(fmt::format("Skipped {}: {}", short_hash(commit), reason)) + '\n';
  for (const std::string& note : bisection.notes) text += printable(note) + '\n';
  return text + fmt::format("\nVerdict: {}\n", printable(describe_verdict(bisection)));
}

}  // namespace userbench
