#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/profile/profile.hpp"

namespace userbench {

/// What keeps two rows of one name apart, where it was recorded.
struct Grouping {
  bool shapes = false;
  bool modules = false;
  bool stacks = false;
  bool threads = false;

  /// For one of grouping_names(). Any other, or none, keeps the shapes and stacks.
  static Grouping named(std::string_view name);
};

inline constexpr Grouping kEverythingApart{true, true, true, true};

std::vector<std::string> grouping_names();

/// In the order in which each first appears.
std::vector<ProfileRow> regroup(const std::vector<ProfileRow>& rows, const Grouping& grouping);

/// Adds later steps of the same model.
void extend(Profile& profile, Profile later);

/// Makes a profile small enough to keep with every result: it is no longer split by thread, nor by
/// module for the cheapest operators, unless `asked` is.
void condense(Profile& profile, const Grouping& asked);

}  // namespace userbench
