#pragma once

#include "studies/ab/ab.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

/// The revision of each side. There are none unless revisions are compared.
using SideWorkspaces = std::array<std::shared_ptr<const Workspace>, 2>;

/// Returns the flags that --control or --treatment holds.
Options side_options(const Suite& suite, const Options& shared, std::size_t side);

/// Turns the flags of `ab` into a plan, or throws an InputError.
AbPlan plan_ab(const Suite& suite, const Options& options, const SideWorkspaces& workspaces = {});

/// Makes the workspace of a commit or the working tree, with the --build and --in-place of
/// `options`.
std::shared_ptr<const Workspace> workspace_of(const Repository& repository,
                                              const std::string& commit, const Options& options);

}  // namespace userbench
