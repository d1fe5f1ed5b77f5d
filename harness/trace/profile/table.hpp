#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/text_table.hpp"
#include "trace/profile/roll_up.hpp"

namespace userbench {

inline constexpr int kAllRows = -1;

struct TableView {
  /// Set to one of sort_keys(); any other value leaves the rows in their order.
  std::string sort_by = "self_cpu_time_total";
  int rows = 15;
  /// Set to one of grouping_names(), or left empty.
  std::string group_by;
  bool unfold = false;

  [[nodiscard]] Blocks blocks() const { return unfold ? Blocks::kUnfolded : Blocks::kRolledUp; }
  [[nodiscard]] std::size_t shown_of(std::size_t count) const {
    return rows < 0 ? count : std::min(count, static_cast<std::size_t>(rows));
  }

  void json_members(auto& member) {
    JSON_EACH(member, sort_by, rows);
    member.or_null("group_by", group_by);
    member.if_set("unfold", unfold);
  }
};

/// The keys that a table can be sorted by, as torch.profiler spells them.
std::vector<std::string> sort_keys();

/// Returns the profile with its rows grouped as `view` says, and the largest first.
Profile arranged(Profile profile, const TableView& view);

/// Does the same for a table, in which repeated blocks may be rolled up.
Profile arranged_to_show(const Profile& profile, const TableView& view);

/// Lists the first of the profile's `device_rows`.
TextTable device_table(const Profile& profile, std::size_t shown);

/// Returns the lines that go below the table: phases, memory, and what recording left out or cost.
std::string profile_notes(const Profile& profile);

/// Renders the table as torch.profiler does, then what was left out and what recording cost. When
/// the rows are grouped by module, the model's tree comes first. A table that is wider than `width`
/// gets a narrower layout.
std::string render_profile(const Profile& profile, const TableView& view,
                           std::optional<std::size_t> width = std::nullopt);

}  // namespace userbench
