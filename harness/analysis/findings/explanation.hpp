#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "base/statistics.hpp"
#include "os/machine/peaks.hpp"

namespace userbench {

enum class TrialOutcome : std::uint8_t { kFaster, kNoFaster, kOutputDiffers, kFailed };

constexpr EnumNames<TrialOutcome, 4> names_of(TrialOutcome) {
  return {{"faster", "no faster", "output differs", "failed"}, TrialOutcome::kFailed};
}

/// A fix, measured against the case as it was.
struct Trial {
  /// The time of a step with the fix, over that without it.
  std::optional<double> ratio;
  std::optional<Interval> interval;
  TrialOutcome outcome = TrialOutcome::kFailed;
  std::string flags;
  std::string command;
  std::string note;
  Fields fix;
  /// If it helped, these are the lines that give the same in the user's own code or shell.
  std::string edit;
  /// The file that holds the best trial's edit, if `patch` can apply some of that.
  std::string patch;
  /// How far its first losses are from those without it, and how far they may be.
  std::optional<double> loss_gap;
  std::optional<double> allowed_loss_gap;
  bool changes_arithmetic = false;
  bool changes_random_numbers = false;

  [[nodiscard]] bool has_helped() const { return outcome == TrialOutcome::kFaster; }

  void json_members(auto& member) {
    JSON_EACH(member, ratio, interval, outcome, flags, fix);
    JSON_EACH(member.or_null, command, note, edit, patch);
    JSON_EACH(member, loss_gap, allowed_loss_gap, changes_arithmetic, changes_random_numbers);
  }
};

struct Finding {
  std::string kind;
  std::string title;
  std::string evidence;
  /// An estimate of the part of a step that mending it would save.
  double share = 0;
  std::string advice;
  /// The settings that would mend it, if a flag of ours can.
  Fields fix;
  /// Where most of its time is. The path of the model itself is empty.
  std::optional<std::string> module;
  std::optional<std::string> source;
  std::optional<Trial> tried;
  std::string case_id;
  /// Its time in each module, from which `module` is chosen. This is not saved.
  std::map<std::optional<std::string>, double> us_by_module;

  void json_members(auto& member) {
    JSON_EACH(member, kind, title, module, source, evidence, share, advice, fix, tried);
    member("case", case_id);
  }
};

/// A phase, a layer or an operator, and its part of a step.
struct StepPart {
  std::string name;
  double share = 0;
  std::optional<double> gflops_per_s;
  std::optional<double> flops_per_byte;
  std::optional<double> share_of_limit;
  /// This is "compute" or "memory".
  std::string limited_by;

  void json_members(auto& member) {
    JSON_EACH(member, name, share);
    JSON_EACH(member.if_set, gflops_per_s, flops_per_byte, share_of_limit, limited_by);
  }
};

/// Where the steps of one case, or of one trace, went.
struct Breakdown {
  std::string id;
  std::optional<double> step_ms;
  /// With a GPU, this is the share of a step in which it works, and the limit is "gpu" or "host".
  /// The parts below are then of that one's time.
  std::optional<double> device_busy;
  std::string limit;
  bool is_busy_at_least = false;
  std::vector<StepPart> phases;
  std::vector<StepPart> layers;
  std::vector<StepPart> operators;
  std::optional<Limits> limits;
  /// What was not recorded, and how to record it.
  std::vector<std::string> missing;
  /// The fixes that were tried although no finding has them.
  std::vector<Trial> also_tried;
  /// All the fixes that helped, measured together.
  std::optional<Trial> together;
  /// The fastest of all the trials that helped.
  std::optional<Trial> best;

  void json_members(auto& member) {
    JSON_EACH(member, id, step_ms, device_busy);
    JSON_EACH(member.if_set, limit, is_busy_at_least);
    JSON_EACH(member, phases, layers, operators, limits, missing, also_tried, together, best);
  }
};

struct Explanation {
  /// The findings of each case follow one another, with the largest share first.
  std::vector<Finding> findings;
  std::vector<Breakdown> cases;

  void json_members(auto& member) { JSON_EACH(member.required, findings, cases); }
};

/// Returns the findings of each case, in the order of the cases. They can be changed if the
/// explanation can.
auto findings_by_case(auto& explanation) {
  std::vector<decltype(std::span(explanation.findings))> groups;
  auto next = explanation.findings.begin();
  for (const Breakdown& steps : explanation.cases) {
    const auto first = next;
    while (next != explanation.findings.end() && next->case_id == steps.id) ++next;
    groups.emplace_back(first, next);
  }
  return groups;
}

}  // namespace userbench
