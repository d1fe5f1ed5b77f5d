#include "userbench/time_summary.hpp"

#include <algorithm>
#include <cmath>

#include "base/text_table.hpp"
#include "base/units.hpp"
#include "library/tracer/identity.hpp"

namespace userbench {

TimeSummary::TimeSummary() : process_(own_identity().process) {}

TimeSummary::~TimeSummary() {
  TimeSummary* self = this;
  record_detail::default_summary.compare_exchange_strong(self, nullptr);
}

bool TimeSummary::is_in_child() const { return own_identity().process != process_; }

void TimeSummary::add(std::string_view tag, double seconds) {
  if (is_in_child() || !std::isfinite(seconds)) return;
  const std::scoped_lock lock(mutex_);
  auto found = sums_.find(tag);
  if (found == sums_.end())
    found = sums_.emplace(tag, Sums{{.minimum = seconds, .maximum = seconds}}).first;
  auto& [so_far, squared_deviations] = found->second;
  // Welford's update, which stays exact when the deviation is tiny beside the mean.
  const double from_old_mean = seconds - so_far.mean;
  so_far.mean += from_old_mean / static_cast<double>(++so_far.count);
  squared_deviations += from_old_mean * (seconds - so_far.mean);
  so_far.minimum = std::min(so_far.minimum, seconds);
  so_far.maximum = std::max(so_far.maximum, seconds);
}

std::map<std::string, TimeStatistics> TimeSummary::statistics_of(const SumsByTag& sums) {
  std::map<std::string, TimeStatistics> all;
  for (const auto& [tag, sum] : sums) {
    TimeStatistics& statistics = all[tag] = sum.statistics;
    statistics.deviation =
        std::sqrt(sum.squared_deviations / static_cast<double>(statistics.count));
  }
  return all;
}

std::map<std::string, TimeStatistics> TimeSummary::statistics() const {
  if (is_in_child()) return {};
  const std::scoped_lock lock(mutex_);
  return statistics_of(sums_);
}

std::map<std::string, TimeStatistics> TimeSummary::take() {
  if (is_in_child()) return {};
  const std::scoped_lock lock(mutex_);
  return statistics_of(std::exchange(sums_, {}));
}

std::string TimeSummary::table() const {
  const std::map<std::string, TimeStatistics> by_tag = statistics();
  std::vector<std::pair<std::string, TimeStatistics>> rows(by_tag.begin(), by_tag.end());
  const auto total = [](const auto& row) {
    return row.second.mean * static_cast<double>(row.second.count);
  };
  std::ranges::stable_sort(rows, std::greater{}, total);
  TextTable text({{"Tag", TextTable::Align::kLeft},
                  {"Count"},
                  {"Total"},
                  {"Mean"},
                  {"Deviation"},
                  {"Minimum"},
                  {"Maximum"}});
  const auto time = [](double seconds) { return format_duration(seconds * 1e3); };
  for (const auto& row : rows) {
    const auto& [count, mean, deviation, minimum, maximum] = row.second;
    text.add_row({row.first, std::to_string(count), time(total(row)), time(mean), time(deviation),
                  time(minimum), time(maximum)});
  }
  return text.render();
}

void set_default_summary(TimeSummary* summary) { record_detail::default_summary = summary; }

}  // namespace userbench
