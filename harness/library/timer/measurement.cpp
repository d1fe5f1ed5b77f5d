#include "userbench/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "library/timer/time_unit.hpp"

namespace userbench {
namespace {

constexpr double kWideSpread = 0.25;

}  // namespace

std::vector<double> Measurement::times() const {
  std::vector<double> each = raw_times;
  for (double& time : each) time /= static_cast<double>(number_per_run);
  return each;
}

double Measurement::mean() const { return userbench::mean(times()); }
double Measurement::median() const { return userbench::median(times()); }

double Measurement::iqr() const {
  const std::vector<double> each = times();
  return quantile(each, 0.75) - quantile(each, 0.25);
}

/// Uses a 90% confidence interval for the mean of the middle half, as torch.utils.benchmark does.
int Measurement::significant_figures() const {
  constexpr double kNormalQuantile = 1.645;
  constexpr double kNarrowestInterval = 25e-9;
  std::vector<double> sorted = times();
  std::ranges::sort(sorted);
  const std::size_t skipped = sorted.size() / 4;
  const auto middle = std::span(sorted).subspan(skipped, sorted.size() - (2 * skipped));
  const double center = userbench::mean(middle);
  double squares = 0;
  for (const double time : middle) squares += (time - center) * (time - center);
  const double error = std::sqrt(squares) / static_cast<double>(middle.size());
  const double digits =
      std::log10(median() / std::max(kNarrowestInterval, kNormalQuantile * error));
  return digits >= 1 ? static_cast<int>(std::min(digits, 4.0)) : 1;
}

bool Measurement::meets_confidence(double threshold) const { return iqr() / median() < threshold; }

std::vector<std::string> Measurement::warnings() const {
  if (raw_times.empty()) return {};
  if (median() < kShortestResolved) {
    return {
        "the body is too fast to resolve, so this is the time of the loop around it; if the "
        "compiler removed its work, pass the result to userbench::do_not_optimize"};
  }
  if (meets_confidence()) return {};
  return {fmt::format("the IQR is {:.1f}% of the median; {}", 100 * iqr() / median(),
                      meets_confidence(kWideSpread)
                          ? "the machine's speed may be changing, so measure for longer"
                          : "something is disturbing the measurement, so stop other programs")};
}

std::vector<Measurement> Measurement::merge(const std::vector<Measurement>& measurements) {
  std::vector<Measurement> merged;
  std::map<TaskSpec, std::size_t> positions;
  for (const Measurement& measurement : measurements) {
    const auto [position, is_new] = positions.emplace(measurement.task_spec, merged.size());
    if (is_new) merged.push_back({.task_spec = measurement.task_spec});
    std::ranges::copy(measurement.times(), std::back_inserter(merged[position->second].raw_times));
  }
  return merged;
}

std::string to_string(const Measurement& measurement) {
  const std::vector<double> times = measurement.times();
  const TimeUnit unit = TimeUnit::of(measurement.median());
  const bool has_many = times.size() > 1;
  std::string text = measurement.task_spec.summarize() + '\n';
  if (!times.empty()) {
    text += fmt::format("  {}{:.2f} {}\n", has_many ? "Median: " : "",
                        measurement.median() / unit.seconds, unit.symbol);
  }
  if (times.size() >= kSamplesForQuartiles) {
    text += fmt::format("  IQR:    {:.2f} {} ({:.2f} to {:.2f})\n",
                        measurement.iqr() / unit.seconds, unit.symbol,
                        quantile(times, 0.25) / unit.seconds, quantile(times, 0.75) / unit.seconds);
  }
  text += fmt::format(
      "  {}, {}{}, {}\n", format_count(times.size(), "measurement"),
      format_count(static_cast<std::size_t>(measurement.number_per_run), "run"),
      has_many ? " per measurement" : "",
      format_count(static_cast<std::size_t>(measurement.task_spec.num_threads), "thread"));
  for (const std::string& warning : measurement.warnings()) text += "  WARNING: " + warning + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Measurement& measurement) {
  return stream << to_string(measurement);
}

}  // namespace userbench
