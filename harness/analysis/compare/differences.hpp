#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// Merges the facts of several runs. Where they disagree, the text lists each value.
Fields merge_facts(const std::vector<const Fields*>& all);

/// Whether a key of `environ` is expected to differ or, like a library's path, means nothing by it.
bool is_incidental(std::string_view key);

/// Returns what differs in two results' `environ`, apart from when and at which commit they ran.
std::vector<Difference> environment_differences(const Fields& control, const Fields& treatment);

/// What differs in cases' settings and workloads. Cases that differ in the same way share an entry.
class CaseDifferences {
 public:
  void add(const std::string& case_id, const Fields& control, const Fields& treatment);
  [[nodiscard]] const std::vector<Difference>& all() const { return all_; }

 private:
  std::vector<Difference> all_;
  std::map<std::tuple<std::string, Scalar, Scalar>, std::size_t> positions_;
};

}  // namespace userbench
