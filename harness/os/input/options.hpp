#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sequences.hpp"
#include "os/input/value.hpp"

namespace userbench {

/// Where an option may be set, and what it is for. Commands choose their options by these.
struct OptionRoles {
  unsigned bits = 0;

  friend constexpr OptionRoles operator|(OptionRoles some, OptionRoles more) {
    return {some.bits | more.bits};
  }
};

/// An option with neither of the next two roles may differ from one model of a suite to the next.
inline constexpr OptionRoles kCase{};
inline constexpr OptionRoles kRun{1U << 0U};
inline constexpr OptionRoles kCommandLine{1U << 1U};
/// It says where a run goes, and not what it measures.
inline constexpr OptionRoles kForOutput{1U << 2U};
/// It says how long a case is measured, which an experiment decides by itself.
inline constexpr OptionRoles kForPacing{1U << 3U};
/// Only a case that runs by itself can honour it, and not one that takes turns.
inline constexpr OptionRoles kForPlainRuns{1U << 4U};
inline constexpr OptionRoles kForAccuracy{1U << 5U};
inline constexpr OptionRoles kForCounting{1U << 6U};
/// It needs a suite whose cases take steps.
inline constexpr OptionRoles kForSteps{1U << 7U};
/// It needs a suite, as opposed to cases that are typed whole.
inline constexpr OptionRoles kForSuites{1U << 8U};
/// Two cases that differ in it are not expected to have the same outputs.
inline constexpr OptionRoles kChoosesWork{1U << 9U};
/// Its value may name code that will run.
inline constexpr OptionRoles kNamesProgram{1U << 10U};
inline constexpr OptionRoles kNamesFile{1U << 11U};

/// One option, which is both a flag (--batch-size) and a YAML key (batch_size).
struct OptionSpec {
  enum class Kind : std::uint8_t {
    kSwitch,
    kSingle,
    /// Values separated by commas, or given by repeating the flag.
    kList,
    /// Values given by repeating the flag; commas are part of them.
    kRepeated,
    /// Repeated values that add to a file's values and do not replace them.
    kAccumulated,
  };

  std::string key;
  char letter = 0;
  Kind kind = Kind::kSingle;
  OptionRoles roles;
  std::string value_name;
  /// An option without help is hidden.
  std::string help;
  /// The heading that --help shows it under.
  std::string group = "Options";
  /// The option of a file that this one cancels when given as a flag.
  std::string displaces;
  /// What the flag means with no value after it, if it may have none.
  std::string bare_value;
  /// The beginning of the flag will do, if no other such flag begins so.
  bool can_be_shortened = false;

  [[nodiscard]] std::string flag() const;
  [[nodiscard]] bool has(OptionRoles any) const { return (roles.bits & any.bits) != 0; }
};

using enum OptionSpec::Kind;
using OptionSpecs = std::vector<OptionSpec>;

/// These return the options that have any of the roles, and those that have none.
OptionSpecs specs_with(OptionSpecs specs, OptionRoles roles);
OptionSpecs specs_without(OptionSpecs specs, OptionRoles roles);
/// Returns the options whose keys are not among those of `others`.
OptionSpecs specs_without(OptionSpecs specs, const OptionSpecs& others);

/// Returns the options with these texts of help, by key, in place of their own.
OptionSpecs with_helps(OptionSpecs specs, const std::map<std::string, std::string>& helps);

/// The values given for one option.
struct Setting {
  std::vector<Value> values;
  /// Whether it was written as a list, even of one.
  bool listed = false;
  bool accumulates = false;
  std::string displaces;
};

/// Options by key, not yet checked beyond their names.
class Options {
 public:
  /// Appends `value` as `spec` says: splitting it at commas, or replacing an earlier one.
  void add(const OptionSpec& spec, const Value& value);
  void remove(const std::string& key) { settings_.erase(key); }
  void mark_listed(const std::string& key) { settings_[key].listed = true; }

  /// Returns these options, with those of `stronger` in place of any that both have.
  [[nodiscard]] Options overridden_by(const Options& stronger) const;
  /// Returns the options that `specs` has.
  [[nodiscard]] Options only(const OptionSpecs& specs) const;

  /// Returns null when the option was not given.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] std::vector<Value> all(std::string_view key) const;
  [[nodiscard]] bool is_listed(std::string_view key) const;
  [[nodiscard]] bool is_on(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;

  [[nodiscard]] std::optional<int> integer(std::string_view key, int lowest, int highest) const;

 private:
  std::map<std::string, Setting, std::less<>> settings_;
};

}  // namespace userbench
