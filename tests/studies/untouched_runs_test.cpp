#include "studies/explain/untouched_runs.hpp"

#include <cmath>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// Every step draws random numbers. `drawn` tells apart runs that have drawn different counts.
OutputTrace training(double loss, std::int64_t drawn = 0, double update = 1) {
  OutputTrace trace{.trains = true, .update = {{{.shape = {1}, .values = {update}}}}};
  for (std::int64_t step = 0; step < UntouchedRuns::kLosses; ++step) {
    trace.losses.push_back(loss);
    trace.random_states.push_back({step + drawn});
  }
  return trace;
}

UntouchedRuns twice(double first, double second) {
  UntouchedRuns runs;
  runs.add(training(first));
  runs.add(training(second));
  return runs;
}

bool passes(const UntouchedRuns& runs, const OutputTrace& fixed, const Settings& settings = {}) {
  return runs.check(fixed, settings).check.sameness == Sameness::kSame;
}

TEST_CASE("losses may differ by 0.1%, or by 2% in a lower precision") {
  const UntouchedRuns runs = twice(1, 1);
  CHECK_FALSE(runs.check(training(1), {}).changes_arithmetic);
  CHECK(runs.check(training(1.0009), {}).changes_arithmetic);
  CHECK(passes(runs, training(1.0009)));
  CHECK_FALSE(passes(runs, training(1.0011)));
  CHECK(passes(runs, training(1.019), {.precision = "amp_bf16"}));
  CHECK_FALSE(passes(runs, training(1.021), {.precision = "amp_bf16"}));
  CHECK_FALSE(runs.wants_other_seed(training(1.5), {}));
}

TEST_CASE("losses may differ by as much as two untouched runs do") {
  CHECK(passes(twice(1, 1.1), training(1.15)));
  CHECK_FALSE(passes(twice(1, 1.1), training(1.3)));
}

TEST_CASE("only a fix with other random numbers is held to the spread between seeds") {
  UntouchedRuns runs = twice(1, 1);
  const OutputTrace reordered = training(1.08, /*drawn=*/100);
  CHECK(runs.wants_other_seed(reordered, {}));
  runs.add_other_seed(training(1.05, /*drawn=*/7));
  CHECK(passes(runs, reordered));
  CHECK(runs.check(reordered, {}).changes_random_numbers);
  CHECK_FALSE(passes(runs, training(1.2, /*drawn=*/100)));
  CHECK_FALSE(passes(runs, training(1.08)));
  CHECK(runs.check(training(1.08), {.channels_last = true}).changes_random_numbers);
}

TEST_CASE("a fix that learns nothing, or loses its loss, is wrong") {
  CHECK_FALSE(passes(twice(1, 1), training(1, 0, /*update=*/0)));
  CHECK_FALSE(passes(twice(1, 1), training(std::nan(""))));
}

}  // namespace
}  // namespace userbench
