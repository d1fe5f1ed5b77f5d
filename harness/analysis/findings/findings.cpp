#include "analysis/findings/findings.hpp"

#include <array>

#include "analysis/findings/device_rules.hpp"
#include "analysis/findings/device_time.hpp"
#include "analysis/findings/rules.hpp"

namespace userbench {
namespace {

/// A rule that names a cause comes before one that would see only its symptom.
constexpr std::array kProfileRules{rules::data_loading,
                                   rules::optimizer_loop,
                                   rules::graph_breaks,
                                   rules::scalar_reads,
                                   rules::float64,
                                   rules::unfused_attention,
                                   rules::unfolded_batch_norm,
                                   rules::conversions,
                                   rules::slow_kernel,
                                   rules::dropout,
                                   rules::gradients_in_eval,
                                   rules::outside_model,
                                   rules::tiny_operators,
                                   rules::full_precision};

/// Growing memory and recompiling do more harm the longer a program runs.
bool is_worth_showing(const Finding& finding) {
  return finding.share >= kSmallestFindingShare || finding.kind == "memory_growth" ||
         finding.kind == "recompiles";
}

/// Returns the module that has most of that time. Repeated blocks count as one, unless one of them
/// has far more than its part.
std::optional<std::string> main_module(const std::map<std::optional<std::string>, double>& times,
                                       const RollUp& roll_up) {
  constexpr double kDominantShare = 2.0 / 3;
  std::map<std::string, double> rolled_us;
  double all_us = 0;
  double nowhere_us = 0;
  for (const auto& [module, us] : times) {
    all_us += us;
    (module ? rolled_us[roll_up.path_of(*module)] : nowhere_us) += us;
  }
  if (rolled_us.empty()) return std::nullopt;
  const auto [path, most_us] =
      *std::ranges::max_element(rolled_us, {}, [](const auto& own) { return own.second; });
  // Naming a module would mislead if most of the time lies outside every module.
  if (most_us <= 0 || nowhere_us > (all_us + most_us) / 2) return std::nullopt;
  for (const auto& [module, us] : times)
    if (module && us > kDominantShare * most_us && roll_up.path_of(*module) == path) return module;
  return roll_up.name_of(path);
}

}  // namespace

std::vector<Finding> find_faults(const Observation& seen) {
  std::vector<Finding> findings;
  const RollUp roll_up = seen.blocks == Blocks::kRolledUp ? RollUp(seen.profile.modules) : RollUp();
  const auto keep = [&](rules::Found found) {
    if (!found || !is_worth_showing(*found)) return;
    found->case_id = seen.id;
    found->module = main_module(found->us_by_module, roll_up);
    if (!is_open(seen, found->fix)) found->fix.clear();
    findings.push_back(std::move(*found));
  };
  if (seen.profile.has_device() && !DeviceTime(seen).is_incidental()) {
    for (Finding& finding : find_device_faults(seen)) keep(std::move(finding));
  } else if (seen.profile.has_device() || !seen.settings.is_on_gpu()) {
    Ledger ledger(seen.profile, seen.step_ms, seen.is_trace);
    // The compiler calls operators too, and a trace cannot tell those from the model's.
    if (seen.is_trace && seen.compilation) ledger.claim(is_in_model);
    for (const auto rule : kProfileRules) keep(rule(seen, ledger));
    for (const auto rule : {rules::threads, rules::page_faults}) keep(rule(seen));
  }
  for (const auto rule : {rules::recompiles, rules::memory_growth}) keep(rule(seen));
  std::ranges::stable_sort(findings, std::greater{}, &Finding::share);
  return findings;
}

}  // namespace userbench
