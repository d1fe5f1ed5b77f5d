#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.hpp"
#include "base/fields.hpp"
#include "base/json_fwd.hpp"
#include "os/files/files.hpp"

namespace userbench {

enum class Fitness : std::uint8_t { kGood, kBad, kUnknown };

constexpr EnumNames<Fitness, 3> names_of(Fitness) {
  return {{"good", "bad", "unknown"}, Fitness::kUnknown};
}

/// One thing that bears on how well a machine measures.
struct Check {
  std::string name;
  Fitness fitness = Fitness::kUnknown;
  std::string finding;
  /// How a bad finding affects measurements.
  std::string harm;
  /// A shell command that fixes the problem, or else shows its cause.
  std::string command;

  void json_members(auto& member) {
    JSON_EACH(member, name, fitness, finding);
    JSON_EACH(member.or_null, harm, command);
  }
};

/// Checks the machine's settings, and changes none. `root` is where /proc and /sys are found.
std::vector<Check> check_machine(const fs::path& root = "/");

/// `worker` is how the worker described itself, and is empty if none ran.
Check check_build(const Fields& worker);

Check check_rival(std::optional<int> pid);

}  // namespace userbench
