#pragma once

#include <algorithm>
#include <vector>

#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "base/sequences.hpp"

namespace userbench {

/// In Abilities::loads, this says that the engine finds models by name, as "timm:resnet18".
inline constexpr const char* kModelNames = "names";

/// A case that an engine refuses, although it knows each setting.
struct Conflict {
  /// The setting to blame, and its values that conflict. No values means any but the default.
  std::string setting;
  std::vector<std::string> values;
  /// If given, the conflict needs this setting to have one of these values too. The setting "file"
  /// is the ending of the model's file.
  std::string with;
  std::vector<std::string> with_values;
  /// What to tell the user. "{file}" stands for the name of the model's file.
  std::string reason;
  /// The Python engine may run the case instead.
  bool needs_python = false;
  /// The suites in which the engine can run such a case after all.
  std::vector<std::string> except_in;

  [[nodiscard]] bool covers(const std::string& value) const {
    return values.empty() || has_item(values, value);
  }

  void json_members(auto& member) {
    member.required("setting", setting);
    JSON_EACH(member.if_set, values, with, with_values, needs_python, except_in);
    member.required("reason", reason);
  }
};

/// A change of settings that `tune` may try.
struct Tweak {
  /// A candidate has at most one tweak for each knob.
  std::string knob;
  Fields settings;
  /// How to get the same in a program of one's own.
  std::string cpp;
  std::string python;
  bool for_training = true;
  /// It takes about this long to prepare, so it is not tried when less time is left.
  double least_s = 0;

  void json_members(auto& member) {
    JSON_EACH(member.required, knob, settings);
    JSON_EACH(member, cpp, python, for_training);
    member.unless("least_s", least_s, 0.0);
  }
};

/// What an engine says it can do. The planner refuses a case that needs more.
struct Abilities {
  /// The endings of the model files that it loads, and perhaps kModelNames.
  std::vector<std::string> loads;
  /// The families of built-in models that it has a version of, if it does not have them all.
  std::vector<std::string> architectures;
  /// Of these families it has only the built-in models themselves, with no other parameters.
  std::vector<std::string> stock_architectures;
  /// The values that it takes for each setting. A switch takes "true", and so does free text.
  std::map<std::string, std::vector<std::string>> varies;
  /// The backends for which it only exports a model, each with the engine that runs the export.
  std::map<std::string, std::string> exports;
  /// What its profiles can hold beside operators, by the keys of RecordOptions.
  std::vector<std::string> records;
  /// The settings that a case may leave to the model, which the reply to `load` then gives.
  std::vector<std::string> completes;
  std::vector<Conflict> conflicts;
  /// The tweaks that tend to gain the most come first.
  std::vector<Tweak> tweaks;

  [[nodiscard]] bool can_load(std::string_view kind) const { return has_item(loads, kind); }

  JSON_MEMBERS(loads, architectures, stock_architectures, varies, exports, records, completes,
               conflicts, tweaks)
};

}  // namespace userbench
