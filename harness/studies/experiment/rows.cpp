#include "studies/experiment/rows.hpp"

#include <cmath>

#include "analysis/compare/judge.hpp"

namespace userbench {

ComparisonRow unmeasured_row(const std::string& id, const Series& series) {
  return {.metric = fmt::format("{}_{}", id, series.name),
          .info = {id, series.unit, series.better, series.quantity},
          .verdict = Verdict::kMissing};
}

bool Contrast::leans_to_change(const Question& question) const {
  return answer && std::abs(answer->evidence.log_ratio) > std::log1p(question.reported_from());
}

Contrast contrast_of(const SampleTally& tally, std::size_t variant, const std::string& name,
                     ComparisonRow row, const Question& question) {
  row.pairs = tally.pairs(0, variant, name);
  if (const std::optional<std::size_t> side = tally.lacking(variant, name)) {
    row.verdict = side == variant ? Verdict::kMissing : Verdict::kNew;
    row.note = fmt::format("the {} does not measure it in every turn",
                           side == variant ? "treatment" : "control");
    return {.row = std::move(row), .is_settled = true};
  }
  if (!std::ranges::all_of(row.pairs,
                           [](auto& pair) { return pair_log_ratio(pair).has_value(); })) {
    row.control = typical_value(row.pairs, &PairSamples::control);
    row.treatment = typical_value(row.pairs, &PairSamples::treatment);
    conclude_without_ratio(row);
    return {.row = std::move(row), .is_settled = true};
  }
  const std::optional<Answer> answer =
      row.pairs.empty() ? std::nullopt : std::optional(judge_pairs(row.pairs, question));
  if (!answer || row.pairs.size() < 2) {
    row.note = "not measured";
    return {std::move(row), answer};
  }
  conclude(row, answer->evidence, question.reported_from());
  // The treatment's own value would also carry the drift that pairing removes.
  row.control = typical_value(row.pairs, &PairSamples::control);
  row.treatment = *row.control * row.ratio.value_or(1);
  return {std::move(row), answer, answer->is_settled};
}

}  // namespace userbench
