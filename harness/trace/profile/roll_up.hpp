#pragma once

#include <map>
#include <string>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Whether repeated blocks are shown as one, or each by itself.
enum class Blocks : std::uint8_t { kRolledUp, kUnfolded };

/// Gives the repeated blocks of a model one path, as in "h.*.attn". They are the numbered modules
/// of one list that have the same classes inside them.
class RollUp {
 public:
  /// This rolls up nothing.
  RollUp() = default;
  /// `amounts` has a figure for each module, such as its time. A block stays apart if its figure is
  /// far from the usual one of its list, and by more than `notable`.
  explicit RollUp(const Modules& modules, const std::map<std::string, double>& amounts = {},
                  double notable = 0);

  [[nodiscard]] std::string path_of(const std::string& exact) const;
  /// Returns a name such as "h.*.attn x12" for a path of either kind.
  [[nodiscard]] std::string name_of(const std::string& path) const;
  [[nodiscard]] Profile applied_to(Profile profile) const;

 private:
  Modules rolled_;
  /// This has only the paths that change.
  std::map<std::string, std::string> paths_;
};

/// Rolls up the blocks that take about the same time.
Profile with_blocks(Profile profile, Blocks blocks);

}  // namespace userbench
