#include "analysis/findings/findings.hpp"

#include <array>

#include "analysis/findings/device_rules.hpp"
#include "analysis/findings/device_time.hpp"
#include "analysis/findings/rules.hpp"

namespace userbench {
namespace {

/// A rule that names a cause comes before one that would see only its symptom.
constexpr std::array kProfileRules{
    rules::data_loading, rules::optimizer_loop,    rules::graph_breaks,        rules::scalar_reads,
    rules::float64,      rules::unfused_attention, rules::unfolded_batch_norm, rules::conversions,
    rules::slow_kernel,  rules::gradients_in_eval, rules::tiny_operators};

/// Growing memory and recompiling do more harm the longer a program runs.
bool is_worth_showing(const Finding& finding) {
  return finding.share >= kSmallestFindingShare || finding.kind == "memory_growth" ||
         finding.kind == "recompiles";
}

}  // namespace

std::vector<Finding> find_faults(const Observation& seen) {
  std::vector<Finding> findings;
  const auto keep = [&](rules::Found found) {
    if (!found || !is_worth_showing(*found)) return;
    found->case_id = seen.id;
    // No flag reaches the model inside a script.
    if (seen.settings.others.contains(kStepSetting) && !found->fix.contains("allocator") &&
        !found->fix.contains("threads"))
      found->fix.clear();
    findings.push_back(std::move(*found));
  };
  if (seen.profile.has_device() && !DeviceTime(seen).is_incidental()) {
    for (Finding& finding : find_device_faults(seen)) keep(std::move(finding));
  } else if (seen.profile.has_device() || !seen.settings.is_on_gpu()) {
    Ledger ledger(seen.profile, seen.step_ms);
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
