#pragma once

#include <string>

#include "base/text_table.hpp"
#include "trace/profile/profile.hpp"

namespace userbench {

/// Renders the first `shown` rows in torch.profiler's layout, with a column for each detail that
/// the profile recorded. If that is wider than `width`, it has a compact layout instead.
std::string render_operator_table(const Profile& profile, std::size_t shown,
                                  std::optional<std::size_t> width);

/// Returns the same cells for every row, with whole names, for a layout other than that one.
TextTable operator_cells(const Profile& profile);

}  // namespace userbench
