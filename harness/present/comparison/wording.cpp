#include "present/comparison/wording.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

/// For a long text, such as build options, this keeps only the words that `other` lacks.
std::string what_stands_out(const Scalar& value, const Scalar& other) {
  constexpr std::size_t kLongest = 80;
  if (std::holds_alternative<std::monostate>(value)) return "none";
  std::string text = to_text(value);
  if (std::max(text.size(), to_text(other).size()) <= kLongest) return text;
  const std::vector<std::string> theirs = split(to_text(other), ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase_if(words, [&](const std::string& word) { return has_item(theirs, word); });
  return fmt::format("... {} ...", truncate_to_width(join(words, " "), kLongest));
}

}  // namespace

std::vector<std::string> row_cells(const ComparisonRow& row) {
  const auto value = [&](const std::optional<double>& figure) {
    return figure ? format_quantity(*figure, row.info.unit) : "-";
  };
  return {row.metric,
          value(row.control),
          value(row.treatment),
          row.ratio ? format_change(*row.ratio) : "",
          row.interval ? fmt::format("{} to {}", format_change(row.interval->low),
                                     format_change(row.interval->high))
                       : "",
          fmt::format("{}{}", to_string(row.verdict), row.counts() ? "" : " (not counted)"),
          row.basis ? std::string(to_string(*row.basis)) : ""};
}

std::vector<std::string> cause_cells(const Cause& cause) {
  std::string calls;
  if (cause.control_calls && cause.treatment_calls) {
    calls = fmt::format("{:g}", *cause.control_calls);
    if (cause.control_calls != cause.treatment_calls)
      calls += fmt::format(" -> {:g}", *cause.treatment_calls);
  }
  return {cause.name, (cause.delta_ms > 0 ? "+" : "") + format_duration(cause.delta_ms), calls,
          cause.module == "" ? "(the model itself)" : cause.module.value_or(""),
          cause.shapes.value_or("")};
}

std::vector<std::string> function_cells(const Cause& cause) {
  constexpr std::size_t kLongestName = 120;
  const std::string change = fmt::format("{:+.0f}", cause.delta_instructions.value_or(0));
  return {cause.inclusive ? "" : change, cause.inclusive ? change : "",
          std::string(truncate_to_width(cause.name, kLongestName))};
}

std::string describe_difference(const Difference& difference) {
  const std::string change =
      difference.field == "workload"
          ? "the model's definition changed"
          : fmt::format("{} -> {}", what_stands_out(difference.control, difference.treatment),
                        what_stands_out(difference.treatment, difference.control));
  const std::string scope =
      difference.cases.empty() ? "" : fmt::format(" ({})", list_briefly(difference.cases));
  return fmt::format("{}: {}{}", difference.field, change, scope);
}

std::string describe_side(std::string_view role, const SideSummary& side) {
  if (side.label.empty()) return fmt::format("{}: {}", role, side.source);
  return fmt::format("{}: {} ({})", role, side.label, side.source);
}

std::string describe_period(std::int64_t longest_period, std::optional<std::int64_t> epoch_steps) {
  return fmt::format(
      "Sustained time covers work that recurs at least once in {}{}.",
      format_count(static_cast<std::size_t>(longest_period), "step"),
      epoch_steps > longest_period
          ? fmt::format(", and so not the restart of its epoch of {} steps", *epoch_steps)
          : "");
}

std::vector<RowNote> row_notes(const Comparison& comparison) {
  std::vector<RowNote> notes;
  std::map<std::string, std::vector<std::string>> metrics_by_note;
  for (const ComparisonRow& row : comparison.rows) {
    // Work too rare to be seen casts no doubt on a regression.
    const std::string period = row.longest_period && row.verdict != Verdict::kRegressed
                                   ? describe_period(*row.longest_period)
                                   : "";
    for (const std::string& text : {row.note, period}) {
      if (text.empty() || row.derived) continue;
      std::vector<std::string>& metrics = metrics_by_note[text];
      if (metrics.empty()) notes.push_back({.text = text});
      metrics.push_back(row.metric);
    }
  }
  for (RowNote& note : notes) {
    note.subject = list_briefly(metrics_by_note.at(note.text));
    note.text = join(split(note.text, '\n'), " ");
  }
  return notes;
}

std::string describe_totals(const Comparison& comparison) {
  std::map<Verdict, int, std::greater<>> counts;
  for (const ComparisonRow& row : comparison.rows)
    if (row.counts()) ++counts[row.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, to_string(verdict)));
  std::string text = parts.empty() ? "nothing counted" : join(parts, ", ");
  if (const std::optional<double> ratio = comparison.geometric_mean())
    text += fmt::format("; geometric mean of time {}", format_change(*ratio));
  return text;
}

}  // namespace userbench
