#pragma once

#include "studies/ab/ab.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench {

/// The revision of each side. A side without one runs on the working tree itself.
using SideCheckouts = std::array<std::shared_ptr<const Checkout>, 2>;

/// Returns the flags that --control or --treatment holds.
Options side_options(const Suite& suite, const Options& shared, std::size_t side);

/// Turns the flags of `ab` into a plan, or throws an InputError.
AbPlan plan_ab(const Suite& suite, const Options& options, const SideCheckouts& checkouts = {});

/// Makes the checkout of a commit, with the --build of `options`.
std::shared_ptr<const Checkout> checkout_of(const Repository& repository, const std::string& commit,
                                            const Options& options);

}  // namespace userbench
