#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/profile/profile.hpp"

namespace userbench {

/// Chooses which details, if they were recorded, keep two rows of one name apart.
struct Grouping {
  bool shapes = false;
  bool modules = false;
  bool stacks = false;
  bool threads = false;

  /// Takes one of grouping_names(). Any other name, or none, keeps the shapes and stacks apart.
  static Grouping named(std::string_view name);
};

inline constexpr Grouping kEverythingApart{true, true, true, true};

std::vector<std::string> grouping_names();

/// Merges the rows that `grouping` does not keep apart, in the order in which they first appear.
std::vector<ProfileRow> regroup(const std::vector<ProfileRow>& rows, const Grouping& grouping);

/// Adds a profile of later steps of the same model to `profile`.
void extend(Profile& profile, Profile later);

/// Makes a profile small enough to keep with every result. Unless `asked` wants them, it drops the
/// split by thread, and the split by module of the cheapest operators.
void condense(Profile& profile, const Grouping& asked);

}  // namespace userbench
