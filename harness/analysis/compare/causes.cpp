#include "analysis/compare/causes.hpp"

#include <array>
#include <cmath>

#include "base/sequences.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/costs.hpp"
#include "trace/profile/module_tree.hpp"

namespace userbench {
namespace {

/// These many causes are named if each has this share of the change.
constexpr std::size_t kUsualCauses = 5;
constexpr double kUsualCauseShare = 0.03;
/// More and smaller ones follow for as long as the remainder is large.
constexpr std::size_t kMostCauses = 12;
constexpr double kSmallestShare = 0.01;
constexpr double kLargeRemainder = 0.15;
/// A module with kProminentShare of an operator's change is a cause of its own. If there is none, a
/// subtree of modules with kSubtreeShare of the change is named.
constexpr double kProminentShare = 0.2;
constexpr double kSubtreeShare = 2.0 / 3;

/// Fewer pairs of profiles cannot outvote the stalls of a busy machine.
constexpr std::size_t kFewestPairs = 8;

/// One per-step figure from each profile of the control, or of the treatment.
class Observations {
 public:
  void add(std::size_t profile, double value) { values_[profile] += value; }

  /// Returns a value for every profile, which is 0 for a profile that lacks the row.
  [[nodiscard]] std::vector<double> over(std::size_t profiles) const {
    std::vector<double> all(profiles);
    for (const auto& [profile, value] : values_) all[profile] = value;
    return all;
  }

 private:
  std::map<std::size_t, double> values_;
};

/// An operator in one module or, without a module, in all that are not listed separately.
using Part = std::pair<std::string, std::optional<std::string>>;

struct Spending {
  Observations ms;
  Observations calls;
  std::map<std::string, Observations> ms_by_shapes;
  /// The time in each module's own operators, and the same including its submodules.
  std::map<std::string, Observations> ms_by_module;
  std::map<std::string, Observations> ms_by_subtree;
  bool knows_modules = true;
};

struct SideUsage {
  std::size_t profiles;
  std::map<Part, Spending> by_part;

  SideUsage(const std::vector<Profile>& all, const std::set<Part>& apart) : profiles(all.size()) {
    for (std::size_t index = 0; index < all.size(); ++index) {
      const double steps = all[index].step_count();
      for (const ProfileRow& row : all[index].rows) {
        const Part own{row.name, row.module};
        Spending& usage = by_part[apart.contains(own) ? own : Part{row.name, std::nullopt}];
        const double ms = row.self_us / 1e3 / steps;
        usage.ms.add(index, ms);
        usage.calls.add(index, static_cast<double>(row.calls) / steps);
        if (row.shapes) usage.ms_by_shapes[*row.shapes].add(index, ms);
        if (row.module) usage.ms_by_module[*row.module].add(index, ms);
        for (std::optional<std::string_view> path = row.module; path; path = parent_path(*path))
          usage.ms_by_subtree[std::string(*path)].add(index, ms);
        usage.knows_modules = usage.knows_modules && row.phase && all[index].modules.size() > 0;
      }
    }
  }
};

double typical_change(const std::vector<double>& before, std::vector<double> after) {
  if (before.size() != after.size()) return median(after) - median(before);
  std::ranges::transform(after, before, after.begin(), std::minus{});
  return median(after);
}

class Sides {
 public:
  Sides(const std::vector<Profile>& control, const std::vector<Profile>& treatment,
        const std::set<Part>& apart)
      : control_(control, apart), treatment_(treatment, apart) {
    for (const auto& [part, usage] : treatment_.by_part) control_.by_part[part];
    for (const auto& [part, usage] : control_.by_part) treatment_.by_part[part];
  }

  /// Finds the few modules that hold most of an operator's change, where there are any.
  [[nodiscard]] std::set<Part> prominent_parts(double smallest_ms) const {
    std::set<Part> parts;
    for (const auto& [part, before] : control_.by_part) {
      if (!knows_modules(part) || std::abs(delta_ms(part)) <= smallest_ms) continue;
      std::map<std::string, double> shares = shares_of(part, &Spending::ms_by_module);
      std::erase_if(shares, [](const auto& entry) { return entry.second < kProminentShare; });
      double together = 0;
      for (const auto& [module, share] : shares) together += share;
      if (together <= 0.5) continue;
      for (const auto& [module, share] : shares) parts.emplace(part.first, module);
    }
    return parts;
  }

  [[nodiscard]] std::vector<Cause> causes(double smallest_ms) const {
    std::vector<Cause> found;
    for (const auto& [part, before] : control_.by_part)
      if (std::abs(delta_ms(part)) > smallest_ms && is_beyond_noise(part))
        found.push_back(cause_of(part));
    return found;
  }

 private:
  using Breakdown = std::map<std::string, Observations> Spending::*;

  [[nodiscard]] double change(const Observations& from, const Observations& to) const {
    return typical_change(from.over(control_.profiles), to.over(treatment_.profiles));
  }

  [[nodiscard]] double delta_ms(const Part& part) const {
    return change(control_.by_part.at(part).ms, treatment_.by_part.at(part).ms);
  }

  /// With enough pairs of profiles, a part's change must have one direction in clearly most.
  [[nodiscard]] bool is_beyond_noise(const Part& part) const {
    if (control_.profiles != treatment_.profiles || control_.profiles < kFewestPairs) return true;
    const std::vector<double> before = control_.by_part.at(part).ms.over(control_.profiles);
    const std::vector<double> after = treatment_.by_part.at(part).ms.over(treatment_.profiles);
    double lead = 0;
    for (std::size_t pair = 0; pair < before.size(); ++pair)
      lead += after[pair] > before[pair] ? 1 : -1;
    return std::abs(lead) >= 2 * std::sqrt(static_cast<double>(before.size()));
  }

  /// Profiles without modules do not matter if they spent next to no time in this part.
  [[nodiscard]] bool knows_modules(const Part& part) const {
    return std::ranges::all_of(std::array{&control_, &treatment_}, [&](const SideUsage* side) {
      const Spending& usage = side->by_part.at(part);
      return usage.knows_modules ||
             median(usage.ms.over(side->profiles)) < kProminentShare * std::abs(delta_ms(part));
    });
  }

  /// Each entry's change, as a fraction of the whole part's change.
  [[nodiscard]] std::map<std::string, double> shares_of(const Part& part,
                                                        Breakdown breakdown) const {
    auto before = control_.by_part.at(part).*breakdown;
    auto after = treatment_.by_part.at(part).*breakdown;
    const double whole_ms = delta_ms(part);
    std::map<std::string, double> shares;
    for (const auto& [key, unused] : whole_ms > 0 ? after : before)
      shares[key] = change(before[key], after[key]) / whole_ms;
    return shares;
  }

  [[nodiscard]] Cause cause_of(const Part& part) const {
    const Spending& before = control_.by_part.at(part);
    const Spending& after = treatment_.by_part.at(part);
    Cause cause{.name = part.first,
                .module = part.second,
                .delta_ms = delta_ms(part),
                .control_calls = median(before.calls.over(control_.profiles)),
                .treatment_calls = median(after.calls.over(treatment_.profiles))};
    if (!cause.module && knows_modules(part)) {
      // A path sorts after those above it, so the last to hold most of the change is the deepest.
      for (const auto& [path, share] : shares_of(part, &Spending::ms_by_subtree))
        if (share >= kSubtreeShare && !path.empty()) cause.module = path;
    }
    const bool both_know_shapes = (!before.ms_by_shapes.empty() || cause.control_calls == 0) &&
                                  (!after.ms_by_shapes.empty() || cause.treatment_calls == 0);
    if (!both_know_shapes) return cause;
    double largest_share = 0.5;
    for (const auto& [shapes, share] : shares_of(part, &Spending::ms_by_shapes)) {
      if (share <= largest_share || shapes.find_first_of("0123456789") == std::string::npos)
        continue;
      largest_share = share;
      cause.shapes = shapes;
    }
    return cause;
  }

  SideUsage control_;
  SideUsage treatment_;
};

/// A block that changed unlike the others of its list is a cause of its own.
RollUp blocks_that_changed_alike(const std::vector<Profile>& control,
                                 const std::vector<Profile>& treatment, double delta_ms) {
  constexpr double kNotableShare = 0.1;
  Modules modules;
  std::map<std::string, std::array<Observations, 2>> ms;
  for (std::size_t side = 0; const auto* profiles : {&control, &treatment}) {
    for (std::size_t index = 0; const Profile& profile : *profiles) {
      for (const ModuleInfo& module : profile.modules) modules.add(module.path, module.type);
      for (const ModuleTime& time : module_times(profile))
        ms[time.path].at(side).add(index, time.us / 1e3 / profile.step_count());
      ++index;
    }
    ++side;
  }
  std::map<std::string, double> changes;
  for (const auto& [path, sides] : ms)
    changes[path] = typical_change(sides[0].over(control.size()), sides[1].over(treatment.size()));
  return RollUp(modules, changes, kNotableShare * std::abs(delta_ms));
}

/// The largest changes in either direction are kept, as one operator may have replaced another.
/// Those in the direction of the overall change then come first.
std::vector<Cause> largest_causes(std::vector<Cause> all, double delta_ms) {
  std::ranges::sort(all, std::greater{},
                    [](const Cause& cause) { return std::abs(cause.delta_ms); });
  std::vector<Cause> causes;
  double rest_ms = delta_ms;
  for (Cause& cause : all) {
    const double share = cause.delta_ms / delta_ms;
    const bool is_usual = causes.size() < kUsualCauses && std::abs(share) > kUsualCauseShare;
    const bool is_needed =
        causes.size() < kMostCauses && share > 0 && rest_ms / delta_ms > kLargeRemainder;
    if (!is_usual && !is_needed) continue;
    rest_ms -= cause.delta_ms;
    causes.push_back(std::move(cause));
  }
  std::ranges::stable_partition(causes,
                                [&](const Cause& cause) { return cause.delta_ms * delta_ms > 0; });
  causes.push_back({.name = "(remainder)", .delta_ms = rest_ms});
  return causes;
}

std::vector<Cause> causes_in_rows(std::vector<Profile> control, std::vector<Profile> treatment,
                                  double delta_ms, Blocks blocks) {
  const auto has_gaps = [](const Profile& profile) { return profile.dropped_events > 0; };
  if (std::ranges::any_of(control, has_gaps) || std::ranges::any_of(treatment, has_gaps))
    return {{.name = "(unknown, as a profile dropped events; raise --max-events)",
             .delta_ms = delta_ms}};
  const auto change_each = [&](const auto& change) {
    for (std::vector<Profile>* side : {&control, &treatment})
      for (Profile& profile : *side) profile = change(std::move(profile));
  };
  change_each(without_stall);
  if (control.size() == treatment.size() && control.size() < kFewestPairs) {
    take_least_times(control);
    take_least_times(treatment);
  }
  const RollUp roll_up = blocks == Blocks::kRolledUp
                             ? blocks_that_changed_alike(control, treatment, delta_ms)
                             : RollUp();
  change_each([&](Profile profile) { return roll_up.applied_to(std::move(profile)); });
  const std::set<Part> apart =
      Sides(control, treatment, {}).prominent_parts(kUsualCauseShare * std::abs(delta_ms));
  std::vector<Cause> causes = largest_causes(
      Sides(control, treatment, apart).causes(kSmallestShare * std::abs(delta_ms)), delta_ms);
  for (Cause& cause : causes)
    if (cause.module) cause.module = roll_up.name_of(*cause.module);
  return causes;
}

}  // namespace

std::vector<Cause> find_causes(const std::vector<Profile>& control,
                               const std::vector<Profile>& treatment, double delta_ms,
                               Blocks blocks) {
  if (std::ranges::none_of(control, &Profile::has_device) ||
      std::ranges::none_of(treatment, &Profile::has_device))
    return causes_in_rows(control, treatment, delta_ms, blocks);
  // One of the two hides the other's time. The host's rows may grow by waiting for the GPU, so
  // they are the cause only if the GPU's leave most of the change unexplained.
  std::vector<Cause> on_device = causes_in_rows(mapped(control, device_costs),
                                                mapped(treatment, device_costs), delta_ms, blocks);
  std::vector<Cause> on_host =
      causes_in_rows(mapped(control, host_costs), mapped(treatment, host_costs), delta_ms, blocks);
  const double rest_ms = std::abs(on_device.back().delta_ms);
  if (2 * rest_ms > std::abs(delta_ms) && std::abs(on_host.back().delta_ms) < rest_ms)
    return on_host;
  for (Cause& cause : std::span(on_device).first(on_device.size() - 1)) cause.name += " on the GPU";
  return on_device;
}

std::vector<Cause> find_causes_of_turns(const std::vector<Profile>& control,
                                        const std::vector<Profile>& treatment, double delta_ms,
                                        Blocks blocks) {
  std::vector<Cause> causes = find_causes(control, treatment, delta_ms, blocks);
  const double explained = 1 - (causes.back().delta_ms / delta_ms);
  if (explained <= 1) return causes;
  for (Cause& cause : causes) cause.delta_ms /= explained;
  causes.back().delta_ms = 0;
  return causes;
}

}  // namespace userbench
