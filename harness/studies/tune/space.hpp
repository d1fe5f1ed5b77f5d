#pragma once

#include "base/json_fwd.hpp"
#include "os/input/options.hpp"
#include "run/case_spec.hpp"

// What `tune` may try. The baseline is the case as the user gave it.
namespace userbench {

/// One way to change a setting of the baseline.
struct Choice {
  /// The flags that make the same change.
  std::string flags;
  /// How to get the same in a program of one's own.
  std::string cpp;
  std::string python;
  std::function<void(CaseSpec&)> apply;
  /// It takes about this long to prepare.
  double least_s = 0;

  JSON_MEMBERS(flags, cpp, python)
};

/// A candidate has at most one of a knob's choices.
struct Knob {
  std::string name;
  std::vector<Choice> choices;
};

struct TuningSpace {
  CaseSpec baseline;
  /// The knobs that tend to gain the most come first, in case time runs out.
  std::vector<Knob> knobs;
  /// The largest output error allowed, as a share of the baseline's largest output.
  std::optional<double> tolerance;

  /// Returns the baseline with these choices. Throws Unsupported if they cannot run together.
  [[nodiscard]] CaseSpec candidate(const std::vector<Choice>& choices) const;
  [[nodiscard]] double tolerance_for(const Settings& candidate) const;
};

struct TuningLicence {
  bool lower_precision = false;
  bool several_instances = false;
};

/// Returns what `tune` may change in a case. What the user's `options` set is left as it is.
std::vector<Knob> knobs_for(const CaseSpec& baseline, const Options& options,
                            TuningLicence licence);

/// Returns forms of a choice of precision that leave more and more of the worst `layers` in fp32.
/// The first is expected to leave `share` of the error.
std::vector<Choice> keeping_worst_layers(const Choice& choice,
                                         const std::vector<LayerError>& layers, double share);

std::string flags_of(const std::vector<Choice>& choices);

}  // namespace userbench
