#include "present/result/loads.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench {
namespace {

constexpr std::size_t kPlotRows = 10;
constexpr std::size_t kPlotColumns = 60;

std::string plot_of(const std::vector<LoadCurve>& curves) {
  std::vector<LoadPoint> all;
  for (const LoadCurve& curve : curves) all += curve.points;
  const double fastest = std::ranges::max(all, {}, &LoadPoint::throughput).throughput;
  const auto [lowest, highest] = std::ranges::minmax(mapped(all, &LoadPoint::p99_ms));
  const double span = std::log(std::max(2.0, highest / lowest));
  const auto cell = [](double share, std::size_t count) {
    return static_cast<std::size_t>(std::lround(share * static_cast<double>(count - 1)));
  };
  std::vector<std::string> rows(kPlotRows, std::string(kPlotColumns, ' '));
  std::string legend;
  for (std::size_t index = 0; index < curves.size(); ++index) {
    const char letter = static_cast<char>('a' + (index % 26));
    legend += fmt::format("{:>9}  {}\n", letter, printable(curves[index].name));
    for (const LoadPoint& point : curves[index].points) {
      rows[cell(std::log(point.p99_ms / lowest) / span, kPlotRows)]
          [cell(point.throughput / fastest, kPlotColumns)] = point.overloaded ? '!' : letter;
    }
  }
  if (has_item(all, true, &LoadPoint::overloaded))
    legend += fmt::format("{:>9}  overloaded\n", '!');
  std::string text = "p99 latency against throughput\n";
  for (std::size_t row = kPlotRows; row-- > 0;) {
    const double ms = lowest * std::exp(span * static_cast<double>(row) / (kPlotRows - 1));
    text += fmt::format("{:>9} |{}\n", row % 3 == 0 ? format_duration(ms) : "",
                        rows[row].substr(0, rows[row].find_last_not_of(' ') + 1));
  }
  return text +
         fmt::format("{0:>9} +{0:-<{1}}\n{0:>9}  0{2:>{3}}\n", "", kPlotColumns,
                     format_significant(fastest) + " requests/s", kPlotColumns - 1) +
         legend;
}

}  // namespace

std::vector<LoadCurve> load_curves(const Result& result) {
  std::map<std::string, std::vector<LoadPoint>> by_name;
  std::size_t count = 0;
  for (const CaseResult& entry : result.cases) {
    std::string name;
    for (const std::string& part : split(entry.id, '-'))
      if (!part.starts_with("rate=") && !part.starts_with("concurrency="))
        name += (name.empty() ? "" : "-") + part;
    for (const ProcessSamples& process : entry.good_processes()) {
      for (const LoadPoint& point : process.loads) {
        if (point.p99_ms <= 0 || point.throughput <= 0) continue;
        by_name[name].push_back(point);
        ++count;
      }
    }
  }
  std::vector<LoadCurve> curves;
  for (auto& [name, points] : by_name) {
    // Under overload the throughput can fall, so the points go by their load.
    std::ranges::sort(points, {},
                      [](const LoadPoint& own) { return std::pair(own.rate, own.mean_ms); });
    if (count > 1) curves.push_back({name, std::move(points)});
  }
  return curves;
}

std::string describe_best_capacity(const Result& result) {
  std::vector<std::pair<double, std::string>> capacities;
  for (const CaseResult& entry : result.cases) {
    for (const Metric& metric : entry.metrics) {
      const double* value = std::get_if<double>(&metric.value);
      if (metric.info.quantity == quantity::kCapacity && value != nullptr &&
          entry.status == Status::kOk)
        capacities.emplace_back(*value, entry.id);
    }
  }
  if (capacities.size() < 2) return "";
  const auto& [best, id] = *std::ranges::max_element(capacities);
  if (best == 0) return "No case meets the target.";
  return fmt::format("The best is {}, with {} requests a second.", id, format_significant(best));
}

std::string render_loads(const Result& result) {
  const std::vector<LoadCurve> curves = load_curves(result);
  const std::string best = describe_best_capacity(result);
  return (curves.empty() ? "" : '\n' + plot_of(curves)) +
         (best.empty() ? "" : '\n' + printable(best) + '\n');
}

}  // namespace userbench
