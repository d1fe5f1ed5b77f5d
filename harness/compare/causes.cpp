#include "compare/causes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace userbench {
namespace {

constexpr std::size_t kMostCauses = 5;
/// A part smaller than this share of the change is left in the remainder.
constexpr double kSmallestShare = 0.03;

/// A figure for each step, from each of a side's profiles.
class Observations {
 public:
  void add(std::size_t profile, double value) { values_[profile] += value; }

  /// A profile that lacks the row saw none of it.
  [[nodiscard]] std::vector<double> over(std::size_t profiles) const {
    std::vector<double> all(profiles);
    for (const auto& [profile, value] : values_) all[profile] = value;
    return all;
  }

 private:
  std::map<std::size_t, double> values_;
};

struct Usage {
  Observations ms;
  Observations calls;
  std::map<std::string, Observations> ms_by_shapes;
};

struct SideUsage {
  std::size_t profiles;
  std::map<std::string, Usage> by_name;

  explicit SideUsage(const std::vector<Profile>& all) : profiles(all.size()) {
    for (std::size_t index = 0; index < all.size(); ++index) {
      const auto steps = static_cast<double>(std::max<std::size_t>(1, all[index].steps.size()));
      for (const ProfileRow& row : all[index].rows) {
        Usage& usage = by_name[row.name];
        usage.ms.add(index, row.self_us / 1e3 / steps);
        usage.calls.add(index, static_cast<double>(row.calls) / steps);
        if (row.shapes) usage.ms_by_shapes[*row.shapes].add(index, row.self_us / 1e3 / steps);
      }
    }
  }
};

double typical_change(const std::vector<double>& before, std::vector<double> after) {
  if (before.size() != after.size()) return median(after) - median(before);
  std::ranges::transform(after, before, after.begin(), std::minus{});
  return median(after);
}

Cause cause_of(const std::string& name, SideUsage& control, SideUsage& treatment) {
  Usage& before = control.by_name[name];
  Usage& after = treatment.by_name[name];
  const auto change = [&](const Observations& from, const Observations& to) {
    return typical_change(from.over(control.profiles), to.over(treatment.profiles));
  };
  Cause cause{.name = name,
              .delta_ms = change(before.ms, after.ms),
              .control_calls = median(before.calls.over(control.profiles)),
              .treatment_calls = median(after.calls.over(treatment.profiles))};
  const bool both_know_shapes = (!before.ms_by_shapes.empty() || cause.control_calls == 0) &&
                                (!after.ms_by_shapes.empty() || cause.treatment_calls == 0);
  if (!both_know_shapes) return cause;
  double largest_share = 0.5;
  for (const auto& [shapes, unused] :
       cause.delta_ms > 0 ? after.ms_by_shapes : before.ms_by_shapes) {
    const double share =
        change(before.ms_by_shapes[shapes], after.ms_by_shapes[shapes]) / cause.delta_ms;
    if (share <= largest_share || shapes.find_first_of("0123456789") == std::string::npos) continue;
    largest_share = share;
    cause.shapes = shapes;
  }
  return cause;
}

}  // namespace

std::vector<Cause> find_causes(const std::vector<Profile>& control,
                               const std::vector<Profile>& treatment, double delta_ms) {
  SideUsage before(control);
  SideUsage after(treatment);
  std::set<std::string> names;
  for (const SideUsage* side : {&before, &after}) {
    for (const auto& [name, usage] : side->by_name) names.insert(name);
  }
  std::vector<Cause> causes;
  for (const std::string& name : names) {
    Cause cause = cause_of(name, before, after);
    if (std::abs(cause.delta_ms) > kSmallestShare * std::abs(delta_ms))
      causes.push_back(std::move(cause));
  }
  // The largest either way are kept, as one operator may have replaced another; those that push
  // the way of the change then come first.
  std::ranges::sort(causes, std::greater{},
                    [](const Cause& cause) { return std::abs(cause.delta_ms); });
  causes.resize(std::min(causes.size(), kMostCauses));
  std::ranges::stable_partition(causes,
                                [&](const Cause& cause) { return cause.delta_ms * delta_ms > 0; });

  for (const Cause& cause : causes) delta_ms -= cause.delta_ms;
  causes.push_back({.name = "(remainder)", .delta_ms = delta_ms});
  return causes;
}

}  // namespace userbench
