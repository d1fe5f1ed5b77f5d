#pragma once

#include <span>

#include "base/non_copyable.hpp"
#include "studies/bisect/bisection.hpp"

namespace userbench {

/// Whether the later commit of a comparison ran out of time, and the earlier one did not.
bool head_timed_out(const ComparisonRow& row);

/// Why two commits are compared.
struct Inquiry {
  /// A confirmation sizes the change afresh, and finds its causes.
  bool confirms = false;
  /// If this is set, the only question is whether most of a regression of this size, as a
  /// logarithm, lies between them.
  std::optional<double> large_size;
};

/// What the search for culprits asks of a repository and of the machine.
class CommitProber : public Interface {
 public:
  /// Compares two commits, and returns nothing if one of them does not build or run.
  virtual std::optional<ComparisonRow> compare(const std::string& base, const std::string& head,
                                               Inquiry inquiry) = 0;
  /// If `commit` is a merge, this returns the line of commits that it brought into `parent`,
  /// starting at the commit that they branched from.
  virtual std::vector<std::string> merged_line(const std::string& parent,
                                               const std::string& commit) = 0;
};

/// Finds the commits of `line` that each made it worse by more than `threshold`, oldest first.
/// `overall` is the regression from its first commit to its last. The culprits have no subjects.
std::vector<Culprit> find_culprits(std::span<const std::string> line, const ComparisonRow& overall,
                                   double threshold, CommitProber& prober);

/// Returns the logarithm of a row's ratio, with the sign that makes a regression positive.
double worsening(const ComparisonRow& row);

/// The last of `line` has run out of time. Returns the first that does, unless none is to blame.
std::vector<Culprit> find_first_timeout(std::span<const std::string> line, CommitProber& prober);

}  // namespace userbench
