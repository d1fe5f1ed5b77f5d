#include "analysis/compare/redefinition.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace userbench {
namespace {

/// The logarithms of one side's values, as they are stored and by the former definition.
struct BothDefinitions {
  std::vector<double> stored;
  std::vector<double> former;
  std::size_t stored_as_former = 0;

  explicit BothDefinitions(std::span<const Reading> readings) {
    for (const Reading& reading : readings) {
      const double value = reading.number().value_or(0);
      if (value <= 0) continue;
      stored.push_back(std::log(value));
      const Metric& metric = *reading.metric;
      stored_as_former += metric.is_former ? 1 : 0;
      if (const double own = metric.is_former ? value : metric.former_value.value_or(0); own > 0)
        former.push_back(std::log(own));
    }
  }
};

}  // namespace

bool is_mere_redefinition(std::span<const Reading> before, std::span<const Reading> after,
                          double threshold) {
  const BothDefinitions first(before);
  const BothDefinitions second(after);
  const std::size_t former = first.stored_as_former + second.stored_as_former;
  if (former == 0 || former == first.stored.size() + second.stored.size()) return false;
  if (first.former.empty() || second.former.empty()) return true;
  const double shown = median(second.stored) - median(first.stored);
  const double real = (median(second.former) - median(first.former)) * (shown > 0 ? 1 : -1);
  // Where the definitions agree, they explain nothing.
  const bool explains_some = std::abs(shown) - real > std::log1p(threshold) / 10;
  return explains_some && real <= std::log1p(threshold);
}

}  // namespace userbench
