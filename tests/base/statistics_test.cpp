#include "base/statistics.hpp"

#include <cmath>
#include <numeric>

#include "tests/support/catch.hpp"

namespace userbench {

TEST_CASE("quantiles interpolate between neighbours") {
  const std::vector<double> samples{7, 1, 4, 2};
  CHECK(median(samples) == 3);
  CHECK(quantile(samples, 0) == 1);
  CHECK(quantile(samples, 1) == 7);
  CHECK_THAT(quantile(samples, 0.9), WithinRel(6.1, 1e-12));
  CHECK(relative_spread(samples) == 1);
  CHECK(std::isnan(median({})));
}

TEST_CASE("the median's interval takes the ranks of the sign test") {
  const auto ranks = [](std::size_t count) {
    std::vector<double> samples(count);
    std::iota(samples.rbegin(), samples.rend(), 1);
    const Interval interval = median_interval(samples).value_or(Interval{});
    return std::vector{interval.low, interval.high};
  };
  CHECK(ranks(5) == std::vector<double>{0, 0});
  CHECK(ranks(6) == std::vector<double>{1, 6});
  CHECK(ranks(10) == std::vector<double>{2, 9});
  CHECK(ranks(100) == std::vector<double>{40, 61});
}

}  // namespace userbench
