#pragma once

#include <string>
#include <vector>

#include "trace/profile/profile.hpp"

namespace userbench {

inline constexpr int kAllRows = -1;

struct TableView {
  /// One of sort_keys(); any other leaves the rows in their order.
  std::string sort_by = "self_cpu_time_total";
  int rows = 15;
  /// One of grouping_names(), or empty.
  std::string group_by;

  [[nodiscard]] std::size_t shown_of(std::size_t count) const {
    return rows < 0 ? count : std::min(count, static_cast<std::size_t>(rows));
  }
};

/// As torch.profiler spells them.
std::vector<std::string> sort_keys();

/// With its rows grouped as `view` says, and largest first.
Profile arranged(Profile profile, const TableView& view);

/// The table as torch.profiler lays it out, then what was left out and what recording cost. By
/// module, the model's tree comes first.
std::string render_profile(const Profile& profile, const TableView& view);

}  // namespace userbench
