#include "run/steps/outputs.hpp"

#include <cmath>
#include <set>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

Sameness compare(const OutputTrace& expected, const OutputTrace& actual) {
  return check_outputs(expected, actual, kFloat32Tolerance).sameness;
}

OutputTrace giving(const Outputs& outputs) { return {.first = outputs, .later = outputs}; }

OutputTrace updating(std::vector<double> small_matrix, std::vector<double> bias) {
  const Outputs loss{{{{1}, {0.5}}}};
  return {.trains = true,
          .first = loss,
          .later = loss,
          .update = {{{{10, 10}, std::vector(100, 0.01), 1, "large"},
                      {{1, 2}, std::move(small_matrix), 1, "small"},
                      {{2}, std::move(bias), 1, "bias"}}},
          .watched_steps = 1};
}

}  // namespace

TEST_CASE("outputs match within rounding, but not in another shape, with a NaN or only at first") {
  const OutputTrace control = giving({{{{2}, {100, -1}}}});
  CHECK(compare(control, giving({{{{2}, {100.01, -1.01}}}})) == Sameness::kSame);
  CHECK(compare(control, giving({{{{2}, {100, 1}}}})) == Sameness::kDifferent);
  CHECK(compare(control, giving({{{{1, 2}, {100, -1}}}})) == Sameness::kDifferent);
  CHECK(compare(control, giving({{{{2}, {100, NAN}}}})) == Sameness::kDifferent);
  CHECK(compare(control, {.first = control.first, .later = {{{{2}, {0, 0}}}}}) ==
        Sameness::kDifferent);
}

TEST_CASE("outputs that cannot be compared are unchecked, and never the same") {
  CHECK(compare(giving({{{{2}, {100, -1}}}}), {}) == Sameness::kUnchecked);
  CHECK(compare(giving({{{{1}, {NAN}}}}), giving({{{{1}, {NAN}}}})) == Sameness::kUnchecked);
  OutputTrace hidden = updating({}, {});
  hidden.update = {};
  hidden.watched_steps = 0;
  CHECK(compare(hidden, hidden) == Sameness::kUnchecked);
}

TEST_CASE("workers that sample at different strides are compared where both have a value") {
  const OutputTrace every_other = giving({{{{7}, {0, 2, 4, 6}, 2}}});
  CHECK(compare(every_other, giving({{{{7}, {0, 3, 6}, 3}}})) == Sameness::kSame);
  CHECK(compare(every_other, giving({{{{7}, {0, 3, 9}, 3}}})) == Sameness::kDifferent);
}

TEST_CASE("the stride passes over no column") {
  for (const auto& shape :
       {std::vector<std::int64_t>{4096, 16}, {6, 30, 210}, {64, 50257}, {9000, 4096}}) {
    const std::int64_t stride = OutputsRequest{.most = 256}.stride_for(shape);
    const std::int64_t count =
        std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
    std::set<std::int64_t> columns;
    for (std::int64_t index = 0; index < count; index += stride)
      columns.insert(index % shape.back());
    CHECK(std::ssize(columns) == shape.back());
    CHECK(stride > 1);
  }
}

TEST_CASE("an update must match in every matrix, though a bias may follow noise") {
  const OutputTrace control = updating({0.01, 0.01}, {0.01, -0.01});
  CHECK(compare(control, updating({0.01, 0.01}, {-0.01, 0.01})) == Sameness::kSame);
  CHECK(compare(control, updating({0, 0}, {0.01, -0.01})) == Sameness::kDifferent);
  OutputTrace idle = control;
  idle.update = {};
  CHECK(compare(control, idle) == Sameness::kDifferent);
}

}  // namespace userbench
