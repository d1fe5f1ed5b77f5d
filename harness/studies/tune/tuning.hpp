#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "base/json_fwd.hpp"
#include "studies/tune/space.hpp"

namespace userbench {

enum class AttemptStatus : std::uint8_t {
  kFaster,
  kNoFaster,
  kOutputDiffers,
  kUnsupported,
  kFailed
};

constexpr EnumNames<AttemptStatus, 5> names_of(AttemptStatus) {
  return {{"faster", "no faster", "output differs", "unsupported", "failed"},
          AttemptStatus::kFailed};
}

constexpr bool was_timed(AttemptStatus status) {
  return status == AttemptStatus::kFaster || status == AttemptStatus::kNoFaster;
}

/// One candidate against the best before it, in a single pair of processes.
struct Attempt {
  std::string change;
  /// All the flags that set it apart from the baseline.
  std::string flags;
  AttemptStatus status = AttemptStatus::kFailed;
  std::optional<double> step_ms;
  /// The time of the best candidate before it, over its own.
  std::optional<double> gain;
  /// How far it is from the baseline's outputs, as a share of their largest magnitude.
  std::optional<double> output_error;
  std::optional<double> tolerance;
  std::string note;

  void json_members(auto& member) {
    JSON_EACH(member, change, flags);
    member("fate", status);
    JSON_EACH(member, step_ms, gain, output_error, tolerance, note);
  }
};

/// What `tune` found for one case.
struct Tuning {
  std::string id;
  std::string objective;
  /// The settings and the environment are the baseline's.
  Settings settings;
  Fields environment;
  Status status = Status::kPending;
  std::string error;
  std::vector<Attempt> attempts;
  std::vector<std::string> untried;
  /// What the search ended with.
  std::vector<Choice> best;

  /// Whether fresh pairs of processes bore out that it is faster. The figures below are theirs.
  bool confirmed = false;
  std::size_t pairs = 0;
  /// The time in which the baseline does a batch.
  std::optional<double> baseline_ms;
  /// The baseline's time over the best one's. It is exactly 1 if the baseline is the best.
  std::optional<double> speedup;
  std::optional<Interval> interval;

  /// This runs the case as recommended: with `best` if that was confirmed, and else as it was.
  std::string command;
  std::vector<std::string> warnings;

  void json_members(auto& member) {
    member.required("case", id);
    member.required("objective", objective);
    member("status", status);
    member.or_null("error", error);
    JSON_EACH(member, speedup, interval, confirmed, pairs);
    member("stock_ms", baseline_ms);
    member.derived("flags", confirmed ? flags_of(best) : "");
    JSON_EACH(member, command, best, attempts, untried, warnings, settings);
    member("environ", environment);
  }
};

}  // namespace userbench
