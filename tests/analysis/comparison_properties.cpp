#include "analysis/compare/saved.hpp"
#include "base/json.hpp"
#include "results/documents.hpp"
#include "tests/support/properties.hpp"

namespace userbench {
namespace {

/// The runs are taken in turns with the other side's, which has the other `turn`.
SavedSide any_side(int runs, int turn, double noise, bool has_steps) {
  const double level_ms = 10 * (1 + (pick(0, 30) / 100.0));
  SavedSide side;
  for (int index = 0; index < runs; ++index) {
    Result run{.name = "cpu", .run_id = std::to_string((2 * index) + turn)};
    CaseResult entry = measured_case("net", level_ms, noise);
    entry.settings.batch_size = 1;
    add_case(run, entry);
    if (!has_steps) run.cases.front().processes.clear();
    side.runs.push_back({.result = parse_result(parse_json(summary_document(run), "run"), "run"),
                         .time = std::to_string(100 + (2 * index) + turn)});
  }
  return side;
}

Verdict opposite(Verdict verdict) {
  if (!is_change(verdict)) return verdict;
  return verdict == Verdict::kRegressed ? Verdict::kImproved : Verdict::kRegressed;
}

bool are_reciprocal(double a, double b) { return std::abs((a * b) - 1) < 1e-9; }

}  // namespace

TEST_CASE("swapping the sides inverts a comparison") {
  std::set<Verdict> verdicts;
  std::set<Basis> bases;
  check_property([&] {
    const int runs = toss() ? 1 : pick(2, 6);
    const double noise = toss() ? 0.01 : 0.2;
    const bool has_steps = pick(0, 3) > 0;
    const SavedSide a = any_side(runs, 0, noise, has_steps);
    const SavedSide b = any_side(runs, 1, noise, has_steps);
    const Comparison forth = compare_saved(a, b, {}, {});
    const Comparison back = compare_saved(b, a, {}, {});
    RC_ASSERT(forth.rows.size() == back.rows.size());
    for (std::size_t index = 0; index < forth.rows.size(); ++index) {
      const ComparisonRow& row = forth.rows[index];
      const ComparisonRow& mirror = back.rows[index];
      RC_ASSERT(to_string(mirror.verdict) == to_string(opposite(row.verdict)));
      RC_ASSERT(row.basis == mirror.basis);
      RC_ASSERT(are_reciprocal(row.ratio.value(), mirror.ratio.value()));
      RC_ASSERT(row.interval.has_value() == mirror.interval.has_value());
      if (row.interval) {
        RC_ASSERT(are_reciprocal(row.interval->low, mirror.interval->high));
        RC_ASSERT(are_reciprocal(row.interval->high, mirror.interval->low));
      }
      verdicts.insert(row.verdict);
      bases.insert(row.basis.value());
    }
  });
  // Or the property would say little.
  CHECK(verdicts.size() == 4);
  CHECK(bases.size() == 3);
}

}  // namespace userbench
