#include "studies/tune/text.hpp"

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "os/console.hpp"

namespace userbench {
namespace {

std::string format_gain(double gain) { return fmt::format("{:.2f}x", gain); }

std::string format_cost(const Tuning& tuning, double step_ms) {
  if (tuning.objective != "throughput") return format_duration(step_ms);
  const auto batch = tuning.settings.batch_size.value_or(1);
  return format_significant(static_cast<double>(batch) * 1e3 / step_ms) + "/s";
}

std::string render_attempts(const Tuning& tuning) {
  using enum TextTable::Align;
  TextTable table({{"Change", kLeft},
                   {tuning.objective == "throughput" ? "Throughput" : "Step"},
                   {"Gain"},
                   {"Output error"},
                   {"Tolerance"},
                   {"Result", kLeft}});
  std::string notes;
  for (const Attempt& attempt : tuning.attempts) {
    table.add_row({attempt.change, attempt.step_ms ? format_cost(tuning, *attempt.step_ms) : "",
                   attempt.gain ? format_gain(*attempt.gain) : "",
                   attempt.output_error ? fmt::format("{:.2g}", *attempt.output_error) : "",
                   attempt.tolerance ? fmt::format("{:g}", *attempt.tolerance) : "",
                   attempt.status == AttemptStatus::kFaster
                       ? "kept"
                       : std::string(to_string(attempt.status))});
    if (!attempt.note.empty()) {
      notes += printable(fmt::format("{}: {}", attempt.change,
                                     attempt.note.substr(0, attempt.note.find('\n')))) +
               '\n';
    }
  }
  if (!tuning.untried.empty())
    notes += printable("Not tried, for lack of time: " + join(tuning.untried, ", ")) + '\n';
  return table.fitted(terminal_width(), {"Tolerance"}).render() +
         "\nEach gain is against the best settings before it, from one pair of processes. Each "
         "error is a\nfraction of the baseline's largest output.\n" +
         notes;
}

std::string describe_failure(const Tuning& tuning) {
  std::string kept;
  for (const Attempt& attempt : tuning.attempts) {
    if (attempt.status == AttemptStatus::kFaster)
      kept = "\nThe best so far, not confirmed: " + attempt.flags;
  }
  return fmt::format("No result ({}): {}{}", to_string(tuning.status), tuning.error, kept);
}

std::string render_advice(const Tuning& tuning) {
  std::string text = fmt::format("\n  {}\n", printable(tuning.command));
  for (const Choice& choice : tuning.best) {
    text += fmt::format("\n{}\n", printable(choice.flags));
    if (!choice.cpp.empty()) text += fmt::format("  C++     {}\n", printable(choice.cpp));
    text += fmt::format("  Python  {}\n", printable(choice.python));
  }
  return text;
}

}  // namespace

std::string describe_attempt(const Attempt& attempt) {
  return std::string(to_string(attempt.status)) +
         (attempt.gain ? fmt::format(" ({})", format_gain(*attempt.gain)) : "");
}

std::string describe_finding(const Tuning& tuning) {
  if (tuning.status == Status::kPending) return "The search never finished.";
  if (tuning.status != Status::kOk || !tuning.speedup || !tuning.interval || !tuning.baseline_ms)
    return describe_failure(tuning);
  const std::string baseline = format_cost(tuning, *tuning.baseline_ms);
  if (tuning.best.empty()) {
    const bool is_all_timed =
        tuning.untried.empty() && std::ranges::all_of(tuning.attempts, was_timed, &Attempt::status);
    return fmt::format("Nothing helps{}, so keep the current settings ({}).",
                       is_all_timed ? "" : " of what could be measured", baseline);
  }
  const std::string evidence =
      fmt::format("{:.2f} to {:.2f}, from {} of fresh processes", tuning.interval->low,
                  tuning.interval->high, format_count(tuning.pairs, "pair"));
  if (tuning.confirmed) {
    return fmt::format("{} faster than the current settings ({}): {} -> {}",
                       format_gain(*tuning.speedup), evidence, baseline,
                       format_cost(tuning, *tuning.baseline_ms / *tuning.speedup));
  }
  return fmt::format(
      "Nothing helps for certain, so keep the current settings. The best, {}, gave {} ({}); a "
      "larger "
      "--budget narrows that.",
      flags_of(tuning.best), format_gain(*tuning.speedup), evidence);
}

std::string render_tuning(const Tuning& tuning) {
  const std::optional<std::int64_t>& size = tuning.settings.batch_size;
  std::string text =
      printable(fmt::format("{}{}, tuned for {}", tuning.id,
                            size ? fmt::format(" at batch {}", *size) : "", tuning.objective)) +
      "\n\n";
  if (!tuning.attempts.empty()) text += render_attempts(tuning) + '\n';
  for (const std::string& line : split(describe_finding(tuning), '\n'))
    text += printable(line) + '\n';
  return tuning.confirmed ? text + render_advice(tuning) : text;
}

}  // namespace userbench
