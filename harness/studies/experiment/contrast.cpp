#include "studies/experiment/contrast.hpp"

#include "analysis/compare/judge.hpp"

namespace userbench {
namespace {

double median_turn(const std::vector<PairSamples>& pairs, std::vector<double> PairSamples::* side) {
  std::vector<double> all;
  for (const PairSamples& pair : pairs) all += pair.*side;
  return median(all);
}

}  // namespace

ComparisonRow unmeasured_row(const std::string& id, const Series& series) {
  return {.metric = fmt::format("{}_{}", id, series.name),
          .info = {id, series.unit, series.better, series.quantity},
          .verdict = Verdict::kMissing};
}

void Contrast::add(const Series* baseline, const Series* candidate) {
  if (baseline == nullptr || candidate == nullptr) {
    row_.verdict = candidate == nullptr ? Verdict::kMissing : Verdict::kNew;
    row_.note = fmt::format("the {} does not measure it in every turn",
                            candidate == nullptr ? "treatment" : "control");
    return;
  }
  row_.pairs.push_back({baseline->samples, candidate->samples, row_.info.unit == "ms"});
  if (const std::optional<double> log_ratio = pair_log_ratio(row_.pairs.back())) {
    test_.add(*log_ratio);
  } else {
    row_.control = median_turn(row_.pairs, &PairSamples::control);
    row_.treatment = median_turn(row_.pairs, &PairSamples::treatment);
    conclude_without_ratio(row_);
  }
}

ComparisonRow Contrast::row() const {
  ComparisonRow row = row_;
  const std::optional<Evidence> evidence = test_.evidence();
  if (row.note.empty() && !evidence) row.note = "not measured";
  if (!row.note.empty()) return row;
  conclude(row, *evidence, test_.reported_from());
  // The treatment's own median would also carry the drift that pairing removes.
  row.control = median_turn(row.pairs, &PairSamples::control);
  row.treatment = *row.control * *row.ratio;
  return row;
}

}  // namespace userbench
