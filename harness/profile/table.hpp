#pragma once

#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace userbench {

inline constexpr int kAllRows = -1;

struct TableView {
  /// One of sort_keys(); any other leaves the rows in their order.
  std::string sort_by = "self_cpu_time_total";
  int rows = 15;
  /// "op" sums over shapes; anything else keeps apart what was recorded apart.
  std::string group_by;
};

/// As torch.profiler spells them.
std::vector<std::string> sort_keys();

/// All the rows, grouped as `view` says and largest first.
std::vector<ProfileRow> arrange_rows(const Profile& profile, const TableView& view);

/// The table exactly as torch.profiler lays it out, then what was left out and what recording cost.
std::string render_profile(const Profile& profile, const TableView& view);

}  // namespace userbench
