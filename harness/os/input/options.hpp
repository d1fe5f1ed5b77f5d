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
  enum class Scope : std::uint8_t {
    /// The option may differ from one model of a suite to the next.
    kCase,
    kRun,
    kCommandLine,
  };

  std::string key;
  char letter = 0;
  Kind kind = Kind::kSingle;
  Scope scope = Scope::kCase;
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
};

using enum OptionSpec::Kind;
using enum OptionSpec::Scope;
using OptionSpecs = std::vector<OptionSpec>;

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
