#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "os/files/files.hpp"

namespace userbench {

enum class Fitness : std::uint8_t { kGood, kBad, kUnknown };

inline constexpr std::array kFitnessNames{"good", "bad", "unknown"};

/// One thing that bears on how well a machine measures.
struct Check {
  std::string name;
  Fitness fitness = Fitness::kUnknown;
  std::string finding;
  /// What a bad one does to measurements.
  std::string harm;
  /// The shell command that cures it, or else shows the cause.
  std::string command;
};

/// Only reads. `root` is where /proc and /sys are found.
std::vector<Check> check_machine(const fs::path& root = "/");

/// `worker` is how the worker described itself, and is empty if none ran.
Check check_build(const Fields& worker);

Check check_rival(std::optional<int> pid);

}  // namespace userbench
