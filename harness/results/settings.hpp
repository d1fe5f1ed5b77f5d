#pragma once

#include "base/fields.hpp"

namespace userbench {

inline constexpr const char* kEagerBackend = "eager";
inline constexpr const char* kCompileBackend = "compile";
inline constexpr const char* kFullPrecision = "fp32";
inline constexpr const char* kQuantizedPrecision = "int8";
/// This setting names the layers that a lower precision leaves as they are, with commas between.
inline constexpr const char* kKeptLayers = "keep_fp32";

/// These settings change the optimizers and the loaders that the user's own code makes.
inline constexpr const char* kFusedOptimizer = "fused_optimizer";
inline constexpr const char* kLoaderWorkers = "loader_workers";
inline constexpr const char* kPinMemory = "pin_memory";

/// A run with this number has other random numbers from its model's first call on. None is saved.
inline constexpr const char* kOtherSeed = "other_seed";

inline bool is_loop_setting(std::string_view key) {
  return key == kFusedOptimizer || key == kLoaderWorkers || key == kPinMemory;
}

/// This setting says what ends a step of a command.
inline constexpr const char* kStepSetting = "step";
/// A case has this setting only if it runs on a GPU, as "cuda" or "cuda:1".
inline constexpr const char* kDeviceSetting = "device";

/// What tells a case from its neighbours, and matches it with the same case in other runs. A member
/// that is empty or false is not saved, so a new member does not set a case apart from its past.
struct Settings {
  std::string model;
  /// "eval" or "train".
  std::string test;
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> threads;
  std::string precision;
  /// Empty means eager.
  std::string backend;
  bool channels_last = false;
  bool inference_mode = false;
  /// Empty means the system's allocator.
  std::string allocator;
  /// The CPUs that the user named, as "0-3,8".
  std::string cores;
  std::optional<std::int64_t> instances;
  /// A model's named dimensions, and the settings that only one suite or engine knows.
  Fields others;

  auto operator<=>(const Settings&) const = default;

  [[nodiscard]] bool trains() const { return test == "train"; }
  [[nodiscard]] bool is_on_gpu() const {
    return field<std::string>(others, kDeviceSetting).value_or("").starts_with("cuda");
  }
  [[nodiscard]] bool names_lower_precision() const {
    return !precision.empty() && precision != kFullPrecision;
  }

  /// Returns a copy in which `changes`, given by their saved keys, replace these settings.
  [[nodiscard]] Settings with(Fields changes) const;
  /// Returns a copy that also has those of `more` which these settings lack.
  [[nodiscard]] Settings completed_by(Fields more) const {
    return from_saved(std::move(more)).with(saved());
  }

  [[nodiscard]] Fields saved() const;
  static Settings from_saved(Fields fields);
};

}  // namespace userbench
