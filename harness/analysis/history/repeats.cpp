#include "analysis/history/repeats.hpp"

#include <cmath>

#include "base/sequences.hpp"

namespace userbench {
namespace {

/// Noise can place one change this many runs apart in two series.
constexpr std::size_t kRunsOfSlack = 3;

auto rank_of(const Change& change) {
  constexpr std::array<std::string_view, 3> kOrder{quantity::kLatency, quantity::kSustained,
                                                   quantity::kThroughput};
  return std::ranges::find(kOrder, change.series->info().quantity) - kOrder.begin();
}

bool is_told_by(const Change& change, const Change& other, const Policy& policy) {
  if (rank_of(other) >= rank_of(change) || other.kind != change.kind ||
      (other.report_only && !change.report_only) || (other.recovered && !change.recovered))
    return false;
  const std::vector<Reading>& readings = change.series->readings;
  const std::size_t first = change.begin - std::min(change.begin, kRunsOfSlack);
  const std::size_t last = std::min(readings.size(), change.end + kRunsOfSlack + 1);
  const std::span own = std::span(readings).subspan(first, last - first);
  const std::span theirs =
      std::span(other.series->readings).subspan(other.begin, other.end - other.begin + 1);
  const bool is_same_time = std::ranges::any_of(theirs, [&](const Reading& reading) {
    return has_item(own, reading.owner, &Reading::owner);
  });
  const double size = std::abs(std::log(other.ratio()));
  const double more = std::abs(std::log(change.ratio())) - size;
  return is_same_time &&
         more <= std::max(std::log1p(threshold_of(*change.series, policy)), size / 2);
}

}  // namespace

void drop_repeats(std::vector<Change>& changes, const Policy& policy) {
  std::map<std::pair<Track, std::string>, std::vector<const Change*>> by_case;
  const auto of_case = [&](const Change& change) -> std::vector<const Change*>& {
    return by_case[{change.series->track, change.series->info().case_id}];
  };
  for (const Change& change : changes) of_case(change).push_back(&change);
  std::vector<Change> kept;
  for (const Change& change : changes) {
    const auto tells_it = [&](const Change* other) { return is_told_by(change, *other, policy); };
    if (!is_speed(change.series->info().quantity) ||
        std::ranges::none_of(of_case(change), tells_it))
      kept.push_back(change);
  }
  changes = std::move(kept);
}

}  // namespace userbench
