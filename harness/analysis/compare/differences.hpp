#pragma once

#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"

namespace userbench {

/// The facts of several runs as one: where they disagree, the text lists each value.
Fields merge_facts(const std::vector<const Fields*>& all);

/// Whether a key of `environ` is expected to differ or, like a library's path, means nothing by it.
bool is_incidental(std::string_view key);

/// What differs in two results' `environ`, apart from when and at which commit they ran.
std::vector<Difference> environment_differences(const Fields& control, const Fields& treatment);

/// Adds what differs in one case's settings and workload, sharing an entry with other cases that
/// differ in the same way.
void add_case_differences(std::vector<Difference>& differences, const std::string& case_id,
                          const Fields& control, const Fields& treatment);

}  // namespace userbench
