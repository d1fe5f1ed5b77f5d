#pragma once

#include <set>

#include "studies/revisions/repository.hpp"

namespace userbench {

/// Gives the checkout at `tree` the files and folders that it lacks and git does not track, apart
/// from those in `left_out`. Returns their names. The file `record` keeps them from call to call.
std::set<std::string> borrow_untracked(const Repository& repository, const fs::path& tree,
                                       const std::vector<fs::path>& left_out,
                                       const fs::path& record);

/// If `name` in the checkout is a relative link that leaves it, this leads it to the real target.
void mend_outward_link(const Repository& repository, const fs::path& tree, const fs::path& name);

}  // namespace userbench
