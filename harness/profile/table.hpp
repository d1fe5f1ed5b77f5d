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
};

/// As torch.profiler spells them.
std::vector<std::string> sort_keys();

/// Largest first.
void sort_rows(std::vector<ProfileRow>& rows, const std::string& sort_by);

/// The table exactly as torch.profiler lays it out, then what was left out and what recording cost.
std::string render_profile(const Profile& profile, const TableView& view);

}  // namespace userbench
